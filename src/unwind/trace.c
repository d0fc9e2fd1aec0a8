/* The fast walk tracks only pc, sp and fp. It has three gears: tight loops for the short rules of
 * nearly all frames (stride.h), a step for the other rules, and one step of the general walk. If
 * that needs a register which is not tracked, the general walk starts again from the beginning.
 *
 * With a link register, shapes (shapes.h) take the place of the first two gears, and the registers
 * of an interrupted frame are all in `walk.frame`. */
#include "unwind/trace.h"

#include "arch/native.h"
#include "arch/x86_64/x86_64.h"
#include "codemap/code_keys.h"
#include "tables/brief.h"
#include "tables/program.h"
#include "unwind/prefetch.h"
#include "unwind/shapes.h"
#include "unwind/stride.h"
#include "unwind/trust.h"
#include "unwind/walk.h"

struct tracer {
    /* The next frame. It is stored only once its pc has proved to be code. */
    uint64_t pc, sp, fp;
    uint64_t second_fp; /* only with a link register */
    bool interrupted;
    uint8_t mark;

    void **next;
    void **limit;
    struct trace *trace;
    struct recent_rules *recent;
    uint64_t prefetched;   /* the stack's rules up to here; UINT64_MAX if no more are wanted */
    struct code_keys keys; /* of the unloadable library entered last */
    struct code_pages generated; /* around the generated code entered last */
    uint64_t interpreted_at; /* the stack address of the next interpreted frame, or UINT64_MAX */
    bool is_located;         /* whether `walk.place` is that of the next frame */
    struct doubts doubts;
    struct walk walk;
};

static bool in_unloadable_code(const struct tracer *tracer, uint64_t address)
{
    return address - tracer->keys.start < tracer->keys.size;
}

static ALWAYS_INLINE void run_cached(struct tracer *tracer, enum stride_mode mode)
{
    struct local_memory *memory = &tracer->walk.local.memory;
    if (tracer->sp < memory->low + RULE_REACH || tracer->sp > memory->high)
        return;
    uint64_t pause = MIN(tracer->prefetched, tracer->interpreted_at);
    struct stride stride = {.pc = tracer->pc,
                            .sp = tracer->sp,
                            .fp = tracer->fp,
                            .next = tracer->next,
                            .limit = tracer->limit,
                            .high = MIN(memory->high, pause),
                            .ceiling = tracer->doubts.count == 0 ? MIN(memory->top, pause) : 0,
                            .first = tracer->trace->pcs,
                            .keys = tracer->keys,
                            .generated = tracer->generated,
                            .recent = tracer->recent};
    stride_run(&stride, mode);
    memory->high = MAX(memory->high, page_round_up(stride.sp));
    tracer->pc = stride.pc;
    tracer->sp = stride.sp;
    tracer->fp = stride.fp;
    tracer->next = stride.next;
}

static NOINLINE void run_cached_unloadable(struct tracer *tracer)
{
    run_cached(tracer, STRIDE_UNLOADABLE);
}

static NOINLINE void run_cached_mixed(struct tracer *tracer)
{
    run_cached(tracer, STRIDE_MIXED);
}

static void store_frame(struct tracer *tracer, bool is_exact)
{
    if (tracer->trace->marks)
        tracer->trace->marks[tracer->next - tracer->trace->pcs] =
            tracer->mark | (is_exact ? MARK_EXACT : 0);
    *tracer->next++ = pointer_at(tracer->pc & ~(uint64_t)NATIVE_MODE_BITS);
    tracer->mark = 0;
}

/* Puts the interpreted frames that the last stored frame runs before it. It lies at [sp, end). If
 * the buffer fills, the outer frames are the ones left out. */
static NOINLINE void store_interpreted(struct tracer *tracer, uint64_t sp, uint64_t end)
{
    struct trace *trace = tracer->trace;
    size_t index = (size_t)(tracer->next - trace->pcs) - 1;
    void *native = trace->pcs[index];
    uint8_t mark = trace->marks[index];
    uint64_t pc;
    while (index < (size_t)trace->max &&
           interpreted_frames_take(trace->interpreted, sp, end, &pc)) {
        trace->pcs[index] = pointer_at(pc);
        trace->marks[index++] = MARK_EXACT;
    }
    if (index < (size_t)trace->max) {
        trace->pcs[index] = native;
        trace->marks[index++] = mark;
    }
    tracer->next = trace->pcs + index;
    tracer->interpreted_at = interpreted_frames_next(trace->interpreted, end);
}

/* After a step from `sp` to the tracer's. One to an interrupted frame leaves no frame between. */
static ALWAYS_INLINE void pass_interpreted(struct tracer *tracer, uint64_t sp)
{
    if (UNLIKELY(tracer->trace->interpreted))
        store_interpreted(tracer, tracer->interrupted ? tracer->sp : sp, tracer->sp);
}

static ALWAYS_INLINE void start_interpreted(struct tracer *tracer, uint64_t sp)
{
    struct trace *trace = tracer->trace;
    tracer->interpreted_at = UINT64_MAX;
    if (LIKELY(!trace->interpreted))
        return;
    uint64_t own_sp = trace->live_address ?: (uintptr_t)__builtin_frame_address(0);
    struct thread_identity own = {.pointer = native_thread_pointer()};
    if (registry_first() && interpreted_frames_init(trace->interpreted, NULL, own, own_sp))
        tracer->interpreted_at = interpreted_frames_next(trace->interpreted, sp);
    else
        trace->interpreted = NULL;
}

/* The rule for the located frame. Of kind RULE_NONE if it holds for this frame only. */
static packed_rule translate(struct walk *walk, uint64_t pc, bool interrupted)
{
    const struct place *place = &walk->place;
    struct memory memory = walk_memory(walk);
    struct row row;
    struct fault fault;
    if (place->kind == PLACE_CONTEXT_ENTRY)
        return rule_pack(RULE_OUTERMOST, 0, RULE_FOR_RETURN_ONLY);
    /* A return address with the same key as a function's last byte may not belong to it. */
    if (place->kind != PLACE_TABLE || (interrupted && !fde_covers(&place->fde, pc + 1)))
        return rule_pack(RULE_NONE, 0, 0);
    if (place->fde.cie.is_signal_frame)
        return walk->arch->signal_return_row(&memory, pc, interrupted, &row)
                   ? rule_pack(RULE_SIGNAL, 0, 0)
                   : rule_pack(RULE_NONE, 0, 0);
    const struct cfi_section *section = &walk->module.tables[place->table].section;
    packed_rule rule = cfi_brief_rule_at(walk->arch, section, &place->fde, pc - !interrupted);
    if (LIKELY(rule_kind(rule) != RULE_NONE) ||
        !cfi_row_at(section, &place->fde, pc - !interrupted, &row, &fault))
        return rule;
    return rule_from_row(walk->arch, section, &row);
}

/* Puts the next frame where the general walk expects it. */
static void set_frame(struct tracer *tracer)
{
    struct frame *frame = &tracer->walk.frame;
    frame->interrupted = tracer->interrupted;
    frame->lingering = 0;
    if (NATIVE_HAS_LINK && tracer->interrupted)
        return;
    frame->registers.pc = tracer->pc;
    frame->registers.known = 0;
    registers_set(&frame->registers, NATIVE_SP, tracer->sp);
    registers_set(&frame->registers, NATIVE_FP, tracer->fp);
    if ((int)NATIVE_SECOND_FP != NATIVE_FP)
        registers_set(&frame->registers, NATIVE_SECOND_FP, tracer->second_fp);
}

/* The key of the next frame's address, without what sets its rules apart. */
static ALWAYS_INLINE uint64_t address_key(const struct tracer *tracer)
{
    return (tracer->pc & ~(uint64_t)NATIVE_MODE_BITS) + tracer->interrupted;
}

/* Where code is read, an address has a rule for each mode and, if interrupted, for all flags. */
static ALWAYS_INLINE uint64_t full_key(const struct tracer *tracer, uint64_t key)
{
    const unsigned address_bits = 48;
    if (!NATIVE_HAS_LINK)
        return key;
    uint64_t variant = tracer->pc & NATIVE_MODE_BITS;
    if (tracer->interrupted)
        variant |= 2 | native_conditions(&tracer->walk.frame.registers) << 2;
    return key >> address_bits ? UINT64_MAX : key | variant << address_bits;
}

/* Makes the generated function at `address` the walk's module, afresh. Returns the key for its
 * rule, or 0 if that cannot be cached. */
static NOINLINE uint64_t enter_generated(struct tracer *tracer, uint64_t address)
{
    struct generated found;
    if (!generated_find_native(address, &found))
        return 0;
    walk_enter_generated(&tracer->walk, &found);
    tracer->generated = found.pages;
    uint64_t first_key = generated_keys_assign(&found, address);
    return first_key ? generated_key(first_key, address) : 0;
}

static NOINLINE packed_rule resolve_rule(struct tracer *tracer, uint64_t key)
{
    struct walk *walk = &tracer->walk;
    uint64_t key_if_generated = registry_first() ? enter_generated(tracer, key - 1) : 0;
    bool in_module = walk_enter_module(walk, key - 1);
    if (in_module && !walk->local.entry.is_permanent && !walk->module.is_generated &&
        !in_unloadable_code(tracer, key - 1) &&
        code_keys_assign(&walk->module, key - 1, &tracer->keys)) {
        packed_rule known =
            cache_find(full_key(tracer, key + tracer->keys.delta), KEYS_OF_UNLOADABLE_CODE);
        if (rule_kind(known) != RULE_NONE)
            return known;
    }
    if (!in_module)
        return rule_pack(RULE_NONE, 0, 0);
    walk_locate(walk, tracer->pc, tracer->interrupted, &walk->place);
    tracer->is_located = true;
    if (NATIVE_HAS_LINK)
        set_frame(tracer);
    packed_rule rule = NATIVE_HAS_LINK ? shape_rule_of_frame(walk)
                                       : translate(walk, tracer->pc, tracer->interrupted);
    if (rule_kind(rule) == RULE_NONE)
        return rule;
    if (key_if_generated != 0)
        cache_insert(full_key(tracer, key_if_generated), KEYS_OF_UNLOADABLE_CODE, rule);
    else if (walk->local.entry.is_permanent)
        cache_insert(full_key(tracer, key), KEYS_OF_ADDRESSES, rule);
    else if (!walk->module.is_generated && in_unloadable_code(tracer, key - 1))
        cache_insert(full_key(tracer, key + tracer->keys.delta), KEYS_OF_UNLOADABLE_CODE, rule);
    return rule;
}

static NOINLINE packed_rule recall_generated(struct tracer *tracer, uint64_t address)
{
    uint64_t first_key = generated_keys_recall(address, &tracer->generated);
    return first_key ? cache_find(full_key(tracer, generated_key(first_key, address)),
                                  KEYS_OF_UNLOADABLE_CODE)
                     : rule_pack(RULE_NONE, 0, 0);
}

static ALWAYS_INLINE packed_rule find_rule(struct tracer *tracer)
{
    uint64_t key = address_key(tracer);
    packed_rule rule = rule_pack(RULE_NONE, 0, 0);
    tracer->is_located = false;
    if (UNLIKELY(registry_first()) &&
        rule_kind(rule = recall_generated(tracer, key - 1)) != RULE_NONE)
        return rule;
    if (!in_unloadable_code(tracer, key - 1)) {
        rule = cache_find(full_key(tracer, key), KEYS_OF_ADDRESSES);
        if (rule_kind(rule) != RULE_NONE)
            return rule;
        code_keys_recall(&tracer->walk.local.memory, key - 1, &tracer->keys);
    }
    if (in_unloadable_code(tracer, key - 1))
        rule = cache_find(full_key(tracer, key + tracer->keys.delta), KEYS_OF_UNLOADABLE_CODE);
    return rule_kind(rule) != RULE_NONE ? rule : resolve_rule(tracer, key);
}

/* After one doubtful step the frames may be stale ones, so the kernel is asked about each page. */
static NOINLINE bool reach_new_page(struct tracer *tracer, uint64_t low, uint64_t high,
                                    bool is_from_fp)
{
    struct local_memory *memory = &tracer->walk.local.memory;
    uint32_t key = crossing_key(
        (struct crossing){.pc = tracer->pc,
                          .sp = tracer->sp,
                          .cfa = high,
                          .callee_pc = last_stored_pc(tracer->trace->pcs, tracer->next),
                          .is_from_fp = is_from_fp,
                          .is_interrupted = tracer->interrupted});
    if (key != 0 && !trust_has(key)) {
        doubts_add(&tracer->doubts, key);
        return local_memory_cover_own(memory, low, high);
    }
    if (!memory->is_live || (tracer->interrupted && tracer->doubts.count > 0))
        return local_memory_cover_own(memory, low, high);
    return (tracer->doubts.count == 0 && local_memory_rise(memory, low, high)) ||
           local_memory_cover(memory, low, high);
}

/* Whether the step out of the next frame may read [low, high) directly. */
static ALWAYS_INLINE bool reach(struct tracer *tracer, uint64_t low, uint64_t high, bool is_from_fp)
{
    const struct local_memory *memory = &tracer->walk.local.memory;
    return (low >= memory->low && high <= memory->high && low < high) ||
           reach_new_page(tracer, low, high, is_from_fp);
}

static bool step_over_signal(struct tracer *tracer)
{
    uint64_t context = tracer->sp;
    if (!reach(tracer, context, context + X86_SIGNAL_PC + 8, false))
        return false;
    uint64_t sp = local_word(context + X86_SIGNAL_SP);
    if (!progress_allows(&tracer->walk.progress, context, sp, STEP_FROM_SIGNAL, false))
        return false;
    store_frame(tracer, true);
    tracer->pc = local_word(context + X86_SIGNAL_PC);
    tracer->fp = local_word(context + X86_SIGNAL_FP);
    tracer->sp = sp;
    tracer->interrupted = true;
    return true;
}

/* False if anything is unusual, and then nothing has changed. */
static ALWAYS_INLINE bool step_by_rule(struct tracer *tracer, packed_rule rule)
{
    bool is_short = rule_kind(rule) == RULE_SHORT;
    bool is_from_fp = is_short ? rule & RULE_FROM_FP : rule_kind(rule) == RULE_FP;
    uint64_t size = rule & (is_short ? SHORT_SIZE_MASK : RULE_SIZE_MASK);
    uint64_t slot = rule & RULE_SLOT_MASK;
    uint64_t cfa = (is_from_fp ? tracer->fp : tracer->sp) + size;
    uint64_t fp = tracer->fp;
    switch (rule_kind(rule)) {
    case RULE_SP:
    case RULE_SHORT:
    case RULE_FP:
        if (cfa <= tracer->sp || !reach(tracer, cfa - 8 - 8 * slot, cfa, is_from_fp))
            return false;
        fp = slot ? local_word(cfa - 8 - 8 * slot) : fp;
        break;
    case RULE_REALIGNED:
        if (size > MIN_PAGE_SIZE / 2 || !reach(tracer, fp - size, fp + 8, true))
            return false;
        cfa = local_word(fp - size);
        fp = local_word(fp);
        if (cfa <= tracer->sp || !reach(tracer, cfa - 8, cfa, true))
            return false;
        break;
    case RULE_SIGNAL:
        return step_over_signal(tracer);
    default:
        return false;
    }
    store_frame(tracer, tracer->interrupted);
    tracer->pc = local_word(cfa - 8);
    tracer->sp = cfa;
    tracer->fp = fp;
    tracer->interrupted = false;
    if (UNLIKELY(cfa > tracer->prefetched)) {
        bool is_near_start = cfa - tracer->trace->live_address < PREFETCHED_STACK_SIZE;
        tracer->prefetched = is_near_start ? prefetch_page(cfa - 8) : UINT64_MAX;
    }
    return true;
}

/* Leaves `*value` alone if the place is 0. */
static ALWAYS_INLINE bool load_saved(struct tracer *tracer, uintptr_t cfa, uintptr_t place,
                                     bool is_from_fp, uint64_t *value)
{
    uint64_t address = cfa - place * sizeof(void *);
    if (place != 0 && !reach(tracer, address, address + sizeof(void *), is_from_fp))
        return false;
    *value = place != 0 ? local_word(address) : *value;
    return true;
}

/* As step_by_rule. */
static ALWAYS_INLINE bool step_by_shape(struct tracer *tracer, packed_rule rule)
{
    union shape shape = shape_of(rule);
    uint64_t base = shape.base == SHAPE_FROM_SP   ? tracer->sp
                    : shape.base == SHAPE_FROM_FP ? tracer->fp
                                                  : tracer->second_fp;
    bool is_from_fp = shape.base != SHAPE_FROM_SP;
    uintptr_t cfa = (uintptr_t)base + shape.size;
    uint64_t pc = tracer->interrupted ? tracer->walk.frame.registers.value[NATIVE_ARCH->link] : 0;
    uint64_t fp = tracer->fp;
    uint64_t second_fp = tracer->second_fp;
    if (rule_kind(rule) != RULE_SHAPE || shape.word == 0 || cfa < tracer->sp ||
        (!tracer->interrupted && (cfa == tracer->sp || shape.return_place == 0)) ||
        !load_saved(tracer, cfa, shape.return_place, is_from_fp, &pc) ||
        !load_saved(tracer, cfa, shape.fp_place, is_from_fp, &fp) ||
        ((int)NATIVE_SECOND_FP != NATIVE_FP &&
         !load_saved(tracer, cfa, shape.second_fp_place, is_from_fp, &second_fp)))
        return false;
    pc &= native_address_mask();
    if (cfa == tracer->sp && pc == tracer->pc)
        return false;
    store_frame(tracer, tracer->interrupted);
    tracer->pc = pc;
    tracer->sp = cfa;
    tracer->fp = fp;
    tracer->second_fp = second_fp;
    tracer->interrupted = false;
    tracer->mark = shape.is_guessed ? MARK_GUESSED : 0;
    return true;
}

static uint8_t mark_of(fw_found_by found_by)
{
    return found_by == FW_FOUND_BY_CODE || found_by == FW_FOUND_BY_FRAME_POINTER ? MARK_GUESSED : 0;
}

static NOINLINE fw_walk_end step_generally(struct tracer *tracer)
{
    struct walk *walk = &tracer->walk;
    if (!tracer->is_located)
        walk_locate(walk, tracer->pc, tracer->interrupted, &walk->place);
    set_frame(tracer);
    bool is_first = tracer->next == tracer->trace->pcs;
    if (!is_first && !walk_admit(walk, &walk->frame, &walk->place))
        return FW_END_BAD_RETURN;
    /* Whether a guess may lead to foreign code is for the general walk to say. */
    if (NATIVE_HAS_LINK && tracer->mark != 0 && walk->place.kind == PLACE_FOREIGN &&
        !(walk->flags & FW_WALK_FOREIGN_CODE))
        return FW_END_BAD_RETURN;
    store_frame(tracer, place_is_exact(&walk->place, tracer->interrupted));

    struct frame caller;
    fw_walk_end end = walk_leave(walk, &caller);
    if (end != FW_END_NONE)
        return end;
    tracer->pc = caller.registers.pc;
    tracer->sp = caller.registers.value[NATIVE_SP];
    tracer->interrupted = caller.interrupted;
    tracer->mark = mark_of(caller.found_by);
    if (NATIVE_HAS_LINK && caller.interrupted)
        walk->frame = caller;
    return registers_get(&caller.registers, NATIVE_FP, &tracer->fp) &&
                   registers_get(&caller.registers, NATIVE_SECOND_FP, &tracer->second_fp)
               ? FW_END_NONE
               : FW_END_UNKNOWN_REGISTER;
}

static fw_walk_end run(struct tracer *tracer)
{
    for (;;) {
        /* After a miss another is likely, and the tight loops would only look it up twice. */
        if (!NATIVE_HAS_LINK && !tracer->interrupted && tracer->mark == 0 && tracer->recent &&
            !tracer->is_located) {
            if (UNLIKELY(in_unloadable_code(tracer, tracer->pc - 1)))
                run_cached_unloadable(tracer);
            if (UNLIKELY(tracer->generated.size != 0))
                run_cached_mixed(tracer);
            else
                run_cached(tracer, STRIDE_PERMANENT);
        }
        if (tracer->next == tracer->limit)
            return FW_END_BUFFER_FULL;
        packed_rule rule = find_rule(tracer);
        bool for_return_only = rule & RULE_FOR_RETURN_ONLY;
        if (rule_kind(rule) == RULE_OUTERMOST && !(for_return_only && tracer->interrupted)) {
            store_frame(tracer, tracer->interrupted || for_return_only);
            return FW_END_OUTERMOST;
        }
        uint64_t sp = tracer->sp;
        bool has_stepped =
            NATIVE_HAS_LINK ? step_by_shape(tracer, rule) : step_by_rule(tracer, rule);
        fw_walk_end end = has_stepped ? FW_END_NONE : step_generally(tracer);
        if (end != FW_END_NONE)
            return end;
        pass_interpreted(tracer, sp);
    }
}

/* That walk has all registers, and a second way out of a frame whose table is wrong. */
static bool needs_general_walk(fw_walk_end end)
{
    return end == FW_END_UNKNOWN_REGISTER || end == FW_END_BAD_RETURN;
}

/* `walk.frame.registers` are those of the first frame. */
static NOINLINE fw_walk_end run_generally(struct tracer *tracer, bool interrupted)
{
    struct trace *trace = tracer->trace;
    struct walk *walk = &tracer->walk;
    if (trace->marks)
        memset(trace->marks, 0, (size_t)(tracer->next - trace->pcs));
    tracer->next = trace->pcs;
    walk->local.memory.is_live = true;
    walk_start(walk, interrupted);
    start_interpreted(tracer, walk->frame.registers.value[NATIVE_SP]);
    while (tracer->next < tracer->limit) {
        uint64_t sp = walk->frame.registers.value[NATIVE_SP];
        tracer->pc = walk->frame.registers.pc;
        tracer->mark = mark_of(walk->frame.found_by);
        store_frame(tracer, place_is_exact(&walk->place, walk->frame.interrupted));
        if (!walk_step(walk))
            return walk->end;
        tracer->sp = walk->frame.registers.value[NATIVE_SP];
        tracer->interrupted = walk->frame.interrupted;
        pass_interpreted(tracer, sp);
    }
    return FW_END_BUFFER_FULL;
}

/* The caller sets the first frame before this. */
static ALWAYS_INLINE void tracer_init(struct tracer *tracer, struct trace *trace, uint64_t own_sp)
{
    tracer->mark = 0;
    tracer->is_located = false;
    tracer->doubts.count = 0;
    tracer->trace = trace;
    tracer->prefetched = trace->live_address ?: UINT64_MAX;
    tracer->recent = NATIVE_HAS_LINK ? NULL : recent_rules();
    tracer->next = trace->pcs;
    tracer->limit = trace->pcs + trace->max;
    tracer->keys = (struct code_keys){0};
    tracer->generated.size = 0;
    start_interpreted(tracer, tracer->sp);
    tracer->walk.progress = progress_start(tracer->sp);
    walk_init_local(&tracer->walk, NATIVE_ARCH, own_sp, trace->flags);
}

static ALWAYS_INLINE void settle_doubts(const struct tracer *tracer, fw_walk_end end)
{
    if (UNLIKELY(tracer->doubts.count > 0) &&
        (end == FW_END_OUTERMOST || end == FW_END_BUFFER_FULL))
        doubts_dispel(&tracer->doubts);
}

int backtrace_from_caller(void **pcs, int max, const struct caller_state *caller)
{
    if (max <= 0)
        return 0;
    struct trace trace = {.pcs = pcs, .max = max};
    struct tracer tracer;
    tracer.pc = caller->pc;
    tracer.sp = caller_state_sp(caller);
    tracer.fp = caller->fp;
    if (NATIVE_HAS_LINK)
        tracer.second_fp = caller_state_second_fp(caller);
    tracer.interrupted = false;
    tracer_init(&tracer, &trace, tracer.sp - (NATIVE_HAS_LINK ? 1 : RULE_REACH));
    tracer.walk.local.memory.high = page_round_up(tracer.sp);
    fw_walk_end end = run(&tracer);
    settle_doubts(&tracer, end);
    if (UNLIKELY(needs_general_walk(end))) {
        native_registers_of_caller(caller, &tracer.walk.frame.registers);
        run_generally(&tracer, false);
    }
    return (int)(tracer.next - pcs);
}

/* A context that the caller hands in may hold any sp. */
static void judge_context(struct tracer *tracer, const void *ucontext, uint64_t own_sp)
{
    struct local_memory *memory = &tracer->walk.local.memory;
    enum context_place place = context_place_of(ucontext, tracer->sp, own_sp);
    tracer->walk.local.has_doubtful_pc = place == CONTEXT_ELSEWHERE;
    if (local_memory_has(memory, tracer->sp, 1) ||
        (place == CONTEXT_ON_ALTERNATE_STACK &&
         local_memory_cover(memory, tracer->sp, tracer->sp + 1)))
        return;
    uint32_t key = context_key(ucontext, tracer->sp);
    if (!trust_has(key))
        doubts_add(&tracer->doubts, key);
}

int trace_context(const void *ucontext, struct trace *trace)
{
    trace->end = FW_END_BUFFER_FULL;
    if (trace->max <= 0)
        return 0;
    struct tracer tracer;
    native_position_of_context(ucontext, &tracer.pc, &tracer.sp, &tracer.fp);
    tracer.interrupted = true;
    if (NATIVE_HAS_LINK) {
        native_registers_of_context(ucontext, &tracer.walk.frame.registers);
        tracer.second_fp = tracer.walk.frame.registers.value[NATIVE_SECOND_FP];
    }
    uint64_t own_sp = (uintptr_t)__builtin_frame_address(0);
    tracer_init(&tracer, trace, trace->live_address ? trace->live_address : own_sp);
    tracer.walk.local.memory.may_read_process = trace->may_read_process;
    if (!trace->live_address)
        judge_context(&tracer, ucontext, own_sp);
    trace->end = run(&tracer);
    settle_doubts(&tracer, trace->end);
    if (UNLIKELY(needs_general_walk(trace->end))) {
        native_registers_of_context(ucontext, &tracer.walk.frame.registers);
        trace->end = run_generally(&tracer, true);
    }
    return (int)(tracer.next - trace->pcs);
}

int fw_backtrace_context(const void *ucontext, void **pcs, int max)
{
    struct trace trace = {.pcs = pcs, .max = max};
    return trace_context(ucontext, &trace);
}
