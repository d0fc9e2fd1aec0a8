#include "unwind/guess.h"

#include "unwind/apply.h"

enum {
    MAX_ENTRY_CODE_SIZE = 128, /* of `_start` */
    MAX_RECORDED_FRAME_SIZE = 16 << 20,
};

enum verdict {
    REJECTED,
    ACCEPTED,
    OFF_LIMITS, /* credible, but in foreign code that the walk may not enter */
};

static enum verdict judge(struct walk *walk, const struct row *row, struct frame *caller)
{
    const struct arch *arch = walk->arch;
    if (row_apply(walk, NULL, row, &caller->registers) != FW_END_NONE ||
        caller->registers.value[arch->sp] < walk->frame.registers.value[arch->sp])
        return REJECTED;
    uint64_t pc = caller->registers.pc;
    bool in_module = walk_enter_module(walk, pc - 1);
    if (in_module && !module_is_code(&walk->module, pc - 1))
        return REJECTED;
    struct memory memory = walk_memory(walk);
    struct row unused;
    if (arch->follows_call(&memory, pc))
        return in_module || (walk->flags & FW_WALK_FOREIGN_CODE) ? ACCEPTED : OFF_LIMITS;
    return in_module && (arch->signal_return_row(&memory, pc, false, &unused) ||
                         arch->is_context_entry(&memory, pc))
               ? ACCEPTED
               : REJECTED;
}

static enum verdict by_code(struct walk *walk, struct frame *caller)
{
    const struct frame *frame = &walk->frame;
    struct memory memory = walk_memory(walk);
    struct row row;
    caller->found_by = FW_FOUND_BY_CODE;
    if (walk->place.kind == PLACE_NO_CODE) /* a call through a wild pointer */
        walk->arch->entry_row(&row);
    else if (!walk->arch->row_from_code(&memory, &frame->registers, frame->interrupted, &row))
        return REJECTED;
    return judge(walk, &row, caller);
}

/* A function that leaves fp alone sees its caller's record, and following that would skip a frame.
 * The call before the record's return address tells, if it names a function that has a table. */
static bool record_is_of_another_function(struct walk *walk, uint64_t return_address)
{
    struct memory memory = walk_memory(walk);
    uint64_t callee;
    struct fde fde;
    enum table_kind table;
    if (!walk->arch->direct_callee(&memory, return_address, &callee) ||
        !walk_enter_module(walk, callee))
        return false;
    return module_find_fde(&walk->module, callee, &fde, &table) == FDE_FOUND;
}

static enum verdict by_frame_record(struct walk *walk, struct frame *caller)
{
    const struct arch *arch = walk->arch;
    const fw_registers *registers = &walk->frame.registers;
    uint64_t fp;
    if (!registers_get(registers, arch->fp, &fp) || fp % arch->address_size != 0 ||
        fp - registers->value[arch->sp] > MAX_RECORDED_FRAME_SIZE)
        return REJECTED;
    struct row row;
    arch->frame_record_row(&row);
    caller->found_by = FW_FOUND_BY_FRAME_POINTER;
    enum verdict verdict = judge(walk, &row, caller);
    if (verdict == ACCEPTED && record_is_of_another_function(walk, caller->registers.pc))
        return REJECTED;
    return verdict;
}

static bool is_entry_code(const struct module *module, uint64_t pc)
{
    return module->image.entry != 0 &&
           pc - (module->image.entry + module->image.bias) < MAX_ENTRY_CODE_SIZE;
}

bool guess_caller_by_code(struct walk *walk, struct frame *caller)
{
    return by_code(walk, caller) == ACCEPTED;
}

fw_walk_end guess_caller(struct walk *walk, struct frame *caller)
{
    enum place_kind kind = walk->place.kind;
    bool interrupted = walk->frame.interrupted;
    if (kind == PLACE_NO_CODE && !interrupted)
        return FW_END_BAD_RETURN;
    bool at_entry =
        kind == PLACE_NO_TABLE && is_entry_code(&walk->module, walk->frame.registers.pc);

    /* Generated code nearly always has a frame record where it calls, and that is far cheaper. */
    bool record_first = kind == PLACE_FOREIGN && !interrupted;
    enum verdict verdict = record_first ? by_frame_record(walk, caller) : REJECTED;
    if (verdict == REJECTED)
        verdict = by_code(walk, caller);
    if (verdict == REJECTED && at_entry)
        return FW_END_OUTERMOST;
    if (verdict == REJECTED && !record_first && kind != PLACE_NO_CODE)
        verdict = by_frame_record(walk, caller);
    return verdict == ACCEPTED ? FW_END_NONE : FW_END_NO_TABLE;
}
