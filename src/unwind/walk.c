#include "unwind/walk.h"

#include "arch/native.h"
#include "codemap/target.h"
#include "tables/program.h"
#include "unwind/apply.h"
#include "unwind/guess.h"
#include "unwind/trust.h"

static bool read_local(void *context, uint64_t address, void *buffer, size_t size)
{
    struct walk *walk = context;
    if (local_memory_has(&walk->local.memory, address, size) ||
        module_contains(&walk->module, address) ||
        module_contains(&walk->module, address + size - 1))
        return local_memory_read(&walk->local.memory, address, buffer, size);
    return local_memory_copy(&walk->local.memory, address, buffer, size);
}

struct memory walk_memory(struct walk *walk)
{
    if (walk->target)
        return (struct memory){target_read, (void *)walk->target};
    return (struct memory){read_local, walk};
}

struct memory walk_code_memory(struct walk *walk, uint64_t address)
{
    if (!walk->target && !module_contains(&walk->module, address) &&
        trust_has(code_page_key(address)))
        return (struct memory){local_memory_read, &walk->local.memory};
    return walk_memory(walk);
}

uint64_t walk_strip(const struct walk *walk, uint64_t address)
{
    return address & (walk->target ? target_address_mask(walk->target) : native_address_mask());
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

/* Once the window is on the frame's page, reading that needs no system call. A return address has
 * been read from below sp, which shows that page to be a stack. An interrupted sp may be wild. */
static void move_window(struct walk *walk, uint64_t sp)
{
    struct local_memory *memory = &walk->local.memory;
    bool is_proven = !walk->frame.interrupted;
    uint64_t address = is_proven ? sp - 1 : sp;
    if (local_memory_has(memory, address, 1))
        return;
    if (is_proven && memory->is_live)
        local_memory_cover(memory, address, address + 1);
    else
        local_memory_cover_own(memory, address, address + 1);
}

/* A register may hold anything, so a far step by one may have left the stack for other memory. */
static bool stays_on_live_stack(const struct frame *caller, enum step_kind kind, uint64_t distance)
{
    return kind == STEP_FROM_SIGNAL || distance <= MIN_PAGE_SIZE ||
           (kind == STEP_PLAIN && caller->found_by == FW_FOUND_BY_TABLE);
}

fw_walk_end walk_leave(struct walk *walk, struct frame *caller)
{
    uint64_t sp;
    uint64_t caller_sp;
    if (!registers_get(&walk->frame.registers, walk->arch->sp, &sp))
        return FW_END_UNKNOWN_REGISTER;
    if (!walk->target)
        move_window(walk, sp);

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
    walk->local.memory.is_live &= stays_on_live_stack(caller, kind, caller_sp - sp);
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
