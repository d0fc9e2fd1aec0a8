#include "unwind/walk.h"

#include "arch/aarch64/aarch64.h"
#include "arch/native.h"
#include "codemap/target.h"
#include "tables/manner.h"
#include "tables/program.h"
#include "unwind/apply.h"
#include "unwind/guess.h"

struct memory walk_memory(struct walk *walk)
{
    if (walk->target)
        return (struct memory){target_read, (void *)walk->target};
    return (struct memory){local_memory_read, &walk->local.memory};
}

uint64_t walk_strip(const struct walk *walk, uint64_t address)
{
    return address & (walk->target ? target_address_mask(walk->target) : native_address_mask());
}

void walk_enter_generated(struct walk *walk, const struct generated *found)
{
    generated_as_module(found, &walk->module);
    walk->local.entry.is_permanent = false;
}

static NOINLINE bool enter_generated_at(struct walk *walk, uint64_t address)
{
    struct generated found;
    if (module_contains(&walk->module, address) && walk->module.is_generated)
        return true;
    if (!generated_find(address, &found) || (found.function.flags & GENERATED_INTERPRETED))
        return false;
    walk_enter_generated(walk, &found);
    return true;
}

static NOINLINE bool enter_in_target(struct walk *walk, uint64_t address)
{
    struct published found;
    if (module_contains(&walk->module, address) && walk->module.is_generated)
        return true;
    if (published_find(walk->target, address, &found) &&
        !(found.function.flags & GENERATED_INTERPRETED)) {
        remote_as_module(&found, &walk->module);
        return true;
    }
    if (module_contains(&walk->module, address))
        return true;
    const struct module *module = target_find_module(walk->target, address);
    walk->module = module ? *module : (struct module){0};
    return module != NULL;
}

bool walk_enter_module(struct walk *walk, uint64_t address)
{
    if (walk->target)
        return enter_in_target(walk, address);
    /* Generated code comes first, because a JIT may put it in a module's data. */
    if (UNLIKELY(registry_first()) && enter_generated_at(walk, address))
        return true;
    return module_contains(&walk->module, address) ||
           local_module_find(&walk->local, address, &walk->module);
}

/* Judges a pc that no table vouches for. */
static enum place_kind classify_code(struct walk *walk, uint64_t pc, bool interrupted,
                                     enum place_kind if_plain)
{
    const struct arch *arch = walk->arch;
    struct memory memory = walk_memory(walk);
    struct row row;
    if (if_plain != PLACE_FOREIGN &&
        !module_is_code(&walk->module, lookup_address(arch, pc, interrupted)))
        return PLACE_NO_CODE;
    if (arch->signal_return_row(&memory, pc, interrupted, &row))
        return PLACE_SIGNAL_RETURN;
    uint8_t byte;
    if (interrupted ? memory_read(&memory, instruction_address(arch, pc), &byte, 1)
                    : arch->follows_call(&memory, pc))
        return if_plain;
    if (walk->target && if_plain == PLACE_NO_TABLE &&
        !memory_read(&memory, lookup_address(arch, pc, interrupted), &byte, 1))
        return if_plain; /* a module of which the target has only the headers */
    return !interrupted && arch->is_context_entry(&memory, pc) ? PLACE_CONTEXT_ENTRY
                                                               : PLACE_NO_CODE;
}

static NOINLINE void locate_in_exidx(const struct walk *walk, uint64_t address, struct place *place)
{
    struct exidx_entry entry;
    struct exidx_program program;
    enum exidx_verdict verdict = module_find_exidx(&walk->module, address, &entry, &program);
    if (verdict == EXIDX_REFUSES)
        return;
    place->kind = verdict == EXIDX_USABLE ? PLACE_EXIDX : PLACE_CORRUPT_TABLE;
    place->fde = (struct fde){.start = entry.start, .size = entry.end - entry.start};
}

static NOINLINE void judge_table(struct walk *walk, uint64_t address, bool interrupted,
                                 struct place *place)
{
    enum fde_manner manner =
        aarch64_fde_manner(&walk->module.tables[place->table].section, &place->fde);
    if (manner == FDE_OUTERMOST && address == place->fde.start)
        place->kind = PLACE_CONTEXT_ENTRY;
    /* In a static program, _start ends with a function of two instructions that jumps to main. */
    struct memory memory = walk_memory(walk);
    uint64_t last = place->fde.start + place->fde.size - 4;
    if (manner == FDE_OUTERMOST && interrupted && last - address <= 4 &&
        aarch64_is_branch(&memory, last))
        manner = FDE_LOOSE;
    place->is_code_first = manner == FDE_DOUBTFUL || (manner == FDE_LOOSE && interrupted);
}

void walk_locate(struct walk *walk, uint64_t pc, bool interrupted, struct place *place)
{
    uint64_t address = lookup_address(walk->arch, pc, interrupted);
    if (!walk_enter_module(walk, address)) {
        place->kind = classify_code(walk, pc, interrupted, PLACE_FOREIGN);
        return;
    }
    enum fde_search found = module_find_fde(&walk->module, address, &place->fde, &place->table);
    place->kind = found == FDE_FOUND    ? PLACE_TABLE
                  : found == FDE_ABSENT ? PLACE_NO_TABLE
                                        : PLACE_CORRUPT_TABLE;
    place->is_code_first = interrupted && walk->arch->id == FW_ARCH_ARM;
    if (found == FDE_ABSENT && walk->arch->id == FW_ARCH_ARM)
        locate_in_exidx(walk, address, place);
    if (found == FDE_FOUND && walk->arch->id == FW_ARCH_AARCH64 && !walk->module.is_generated)
        judge_table(walk, address, interrupted, place);
    /* A return address just past a function follows a call that never returns, or else it is the
     * start of the next function. With a link register, stale ones abound. */
    if (found != FDE_FOUND || !fde_covers(&place->fde, pc) || walk->arch->has_link)
        place->kind = classify_code(walk, pc, interrupted, place->kind);
}

bool walk_admit(struct walk *walk, const struct frame *frame, struct place *place)
{
    /* A signal can interrupt a jump to nowhere, but no call returns there. */
    if (place->kind != PLACE_NO_CODE || frame->interrupted)
        return true;
    if (!guess_return_was_pushed(walk, &frame->registers))
        return false;
    place->kind = PLACE_FOREIGN;
    return true;
}

/* For a row that does not take the return address from beside the caller's sp. */
static bool may_step_off_stack(struct walk *walk, const fw_registers *caller)
{
    const fw_registers *callee = &walk->frame.registers;
    uint64_t from = callee->value[walk->arch->sp];
    uint64_t to = 0;
    registers_get(caller, walk->arch->sp, &to);
    return (caller->pc != callee->pc || walk->place.fde.cie.is_signal_frame) &&
           progress_allows_off_stack(&walk->progress, from, to);
}

static fw_walk_end leave_by_table(struct walk *walk, struct frame *caller, enum step_kind *kind)
{
    const struct cfi_section *section = &walk->module.tables[walk->place.table].section;
    struct row row;
    struct fault fault;
    if (!cfi_row_at(section, &walk->place.fde, walk_lookup_address(walk), &row, &fault))
        return FW_END_BAD_TABLE;
    if (row_has(&row, row.return_column, SAVED_UNDEFINED))
        return FW_END_OUTERMOST;
    if (walk->place.fde.cie.is_signal_frame)
        *kind = STEP_FROM_SIGNAL;
    else if (row.cfa_kind == CFA_EXPRESSION || row.cfa_register != walk->arch->sp ||
             (row.described & REGISTER_BIT(walk->arch->sp)))
        *kind = STEP_MAY_SWITCH;
    caller->found_by = FW_FOUND_BY_TABLE;
    fw_walk_end end = row_apply(walk, section, &row, &caller->registers);
    bool reads_stack = row_has(&row, row.return_column, SAVED_AT_CFA) &&
                       !(row.described & REGISTER_BIT(walk->arch->sp));
    if (end == FW_END_NONE && !reads_stack && !may_step_off_stack(walk, &caller->registers))
        return FW_END_NO_PROGRESS;
    return end;
}

static fw_walk_end leave_signal_frame(struct walk *walk, struct frame *caller)
{
    struct memory memory = walk_memory(walk);
    struct row row;
    if (!walk->arch->signal_return_row(&memory, walk->frame.registers.pc, walk->frame.interrupted,
                                       &row))
        return FW_END_UNREADABLE;
    fw_walk_end end = row_apply(walk, NULL, &row, &caller->registers);
    if (end == FW_END_NONE && walk->arch->mode_bits)
        caller->registers.pc = walk->arch->interrupted_pc(&caller->registers);
    return end;
}

/* An entry also covers whatever follows its function and has none, so it may be overruled. */
static NOINLINE fw_walk_end leave_by_exidx(struct walk *walk, struct frame *caller,
                                           enum step_kind *kind)
{
    struct memory memory = walk_memory(walk);
    struct exidx_entry entry;
    struct exidx_program program;
    if (module_find_exidx(&walk->module, walk_lookup_address(walk), &entry, &program) !=
        EXIDX_USABLE)
        return FW_END_BAD_TABLE;
    caller->found_by = FW_FOUND_BY_TABLE;
    fw_walk_end end = exidx_apply(program, &memory, &walk->frame.registers, &caller->registers);
    if (end == FW_END_NONE && guess_is_credible(walk, caller)) {
        *kind = STEP_MAY_SWITCH;
        return FW_END_NONE;
    }
    return guess_caller_by_code(walk, caller, CODE_CERTAIN) == FW_END_NONE ? FW_END_NONE
                                                                           : end ?: FW_END_BAD_RETURN;
}

static NOINLINE fw_walk_end leave_by_code_or_table(struct walk *walk, struct frame *caller,
                                                   enum step_kind *kind)
{
    bool has_exidx = walk->place.kind == PLACE_EXIDX;
    if (walk->place.is_code_first) {
        fw_walk_end end = guess_caller_by_code(walk, caller, CODE_CERTAIN);
        if (end != FW_END_NO_TABLE && (end != FW_END_BAD_RETURN || has_exidx))
            return end;
        walk_enter_module(walk, walk_lookup_address(walk));
    }
    if (has_exidx)
        return leave_by_exidx(walk, caller, kind);
    fw_walk_end end = leave_by_table(walk, caller, kind);
    /* Before the end of its prologue, a loose table says that there is no frame. */
    unsigned sp = walk->arch->sp;
    if (end != FW_END_NONE || !walk->place.is_code_first || !walk->arch->record_hides_sp ||
        caller->registers.value[sp] != walk->frame.registers.value[sp])
        return end;
    struct frame guessed;
    if (guess_caller_by_code(walk, &guessed, CODE_GUESSED) == FW_END_NONE)
        *caller = guessed;
    return FW_END_NONE;
}

static fw_walk_end find_caller(struct walk *walk, struct frame *caller, enum step_kind *kind)
{
    switch (walk->place.kind) {
    case PLACE_TABLE:
    case PLACE_EXIDX:
        return walk->arch->has_link ? leave_by_code_or_table(walk, caller, kind)
                                    : leave_by_table(walk, caller, kind);
    case PLACE_SIGNAL_RETURN:
        *kind = STEP_FROM_SIGNAL;
        return leave_signal_frame(walk, caller);
    case PLACE_CONTEXT_ENTRY:
        return FW_END_OUTERMOST;
    case PLACE_CORRUPT_TABLE:
        return FW_END_BAD_TABLE;
    default:
        return guess_caller(walk, caller);
    }
}

static NOINLINE void leave_scratch_lingering(const struct walk *walk, struct frame *caller)
{
    const fw_registers *callee = &walk->frame.registers;
    caller->lingering = (register_set)(callee->known & ~caller->registers.known) &
                        ~walk->arch->preserved & ~REGISTER_BIT(walk->arch->link);
    for (register_set left = caller->lingering; left; left &= left - 1)
        caller->registers.value[__builtin_ctz(left)] = callee->value[__builtin_ctz(left)];
}

fw_walk_end walk_leave(struct walk *walk, struct frame *caller)
{
    uint64_t sp;
    uint64_t caller_sp;
    if (!registers_get(&walk->frame.registers, walk->arch->sp, &sp))
        return FW_END_UNKNOWN_REGISTER;
    /* Once the window is on this stack, reading it needs no system call. */
    const struct local_memory *window = &walk->local.memory;
    if (!walk->target && (sp < window->low || sp >= window->high - MIN_PAGE_SIZE / 2))
        local_memory_cover(&walk->local.memory, sp, sp + 1);

    enum step_kind kind = STEP_PLAIN;
    fw_walk_end end = find_caller(walk, caller, &kind);
    if (end != FW_END_NONE)
        return end;
    if (!registers_get(&caller->registers, walk->arch->sp, &caller_sp))
        return FW_END_UNKNOWN_REGISTER;
    caller->interrupted = kind == STEP_FROM_SIGNAL;
    caller->lingering = 0;
    if (walk->arch->has_link && walk->frame.interrupted)
        leave_scratch_lingering(walk, caller);
    if (caller->interrupted)
        caller->found_by = FW_FOUND_BY_SIGNAL_FRAME;
    bool repeats = caller_sp == sp && caller->registers.pc == walk->frame.registers.pc;
    bool may_have_no_frame = walk->frame.interrupted ||
                             (walk->place.kind == PLACE_TABLE &&
                              (walk->frame.lingering >> walk->place.fde.cie.return_column & 1));
    return !repeats && progress_allows(&walk->progress, sp, caller_sp, kind, may_have_no_frame)
               ? FW_END_NONE
               : FW_END_NO_PROGRESS;
}

void walk_start(struct walk *walk, bool interrupted)
{
    uint64_t sp = 0;
    registers_get(&walk->frame.registers, walk->arch->sp, &sp);
    walk->progress = progress_start(sp);
    walk->end = FW_END_NONE;
    walk->frame.found_by = FW_FOUND_BY_CONTEXT;
    walk->frame.interrupted = interrupted;
    walk->frame.lingering = 0;
    walk_locate(walk, walk->frame.registers.pc, interrupted, &walk->place);
}

/* Hand-written leaf functions often push without saying so in their table, as glibc's
 * __mpn_addmul_1 does. Only a signal finds a walk in one. */
static bool overrule_table(struct walk *walk, struct frame *caller, struct place *place)
{
    if (!walk->frame.interrupted || walk->place.kind != PLACE_TABLE ||
        guess_caller_by_code(walk, caller, CODE_CERTAIN) != FW_END_NONE)
        return false;
    walk_locate(walk, caller->registers.pc, false, place);
    return walk_admit(walk, caller, place);
}

bool walk_step(struct walk *walk)
{
    if (walk->end != FW_END_NONE)
        return false;
    struct frame caller;
    walk->end = walk_leave(walk, &caller);
    if (walk->end != FW_END_NONE)
        return false;

    struct place place;
    walk_locate(walk, caller.registers.pc, caller.interrupted, &place);
    if (!walk_admit(walk, &caller, &place) && !overrule_table(walk, &caller, &place)) {
        walk->end = FW_END_BAD_RETURN;
        return false;
    }
    walk->frame = caller;
    walk->place = place;
    return true;
}
