#include "unwind/apply.h"

#include "tables/expression.h"

struct application {
    struct expression_frame frame;
    const struct cfi_section *section;
    const struct row *row;
    uint64_t cfa;
    register_set lingering;
};

static fw_walk_end find_cfa(struct application *at)
{
    const struct row *row = at->row;
    if (row->cfa_kind == CFA_EXPRESSION)
        return expression_evaluate(at->section, row->cfa_expression, &at->frame, NULL, &at->cfa);
    if (row->cfa_kind != CFA_REGISTER || row->cfa_register >= at->frame.arch->column_count)
        return FW_END_BAD_TABLE;
    if (!registers_get(at->frame.registers, row->cfa_register, &at->cfa))
        return FW_END_UNKNOWN_REGISTER;
    at->cfa = address_wrap(at->frame.arch->address_size, at->cfa + (uint64_t)row->cfa_offset);
    return FW_END_NONE;
}

static fw_walk_end copy_register(const struct application *at, uint64_t number, uint64_t *value)
{
    return registers_get(at->frame.registers, number, value) ? FW_END_NONE
                                                             : FW_END_UNKNOWN_REGISTER;
}

static fw_walk_end recover(const struct application *at, unsigned column, uint64_t *value)
{
    unsigned address_size = at->frame.arch->address_size;
    enum saved_kind kind = at->row->kind[column];
    int32_t operand = at->row->operand[column];
    switch (kind) {
    case SAVED_UNDEFINED:
        return FW_END_UNKNOWN_REGISTER;
    case SAVED_SAME:
        return copy_register(at, column, value);
    case SAVED_IN_REGISTER:
        return copy_register(at, (uint64_t)operand, value);
    case SAVED_AT_CFA:
    case SAVED_IS_CFA:
        *value = address_wrap(address_size, at->cfa + (uint64_t)operand);
        break;
    case SAVED_AT_EXPRESSION:
    case SAVED_IS_EXPRESSION: {
        fw_walk_end end =
            expression_evaluate(at->section, (uint32_t)operand, &at->frame, &at->cfa, value);
        if (end != FW_END_NONE)
            return end;
    }
    }
    bool is_address = kind == SAVED_AT_CFA || kind == SAVED_AT_EXPRESSION;
    return !is_address || memory_read_number(at->frame.memory, *value, address_size, value)
               ? FW_END_NONE
               : FW_END_UNREADABLE;
}

/* In a realigned frame gcc places the saved registers relative to fp, and goes on saying so after
 * the epilogue has restored them, fp included. Then fp no longer points into this frame. Returns
 * the columns whose rules are out of date in that way. */
static register_set outdated_columns(const struct application *at)
{
    const struct arch *arch = at->frame.arch;
    const struct row *row = at->row;
    uint64_t fp;
    int64_t distance;
    if (row->cfa_kind != CFA_REGISTER || !row_has(row, arch->fp, SAVED_AT_EXPRESSION) ||
        !registers_get(at->frame.registers, arch->fp, &fp) ||
        (fp >= at->frame.registers->value[arch->sp] && fp < at->cfa))
        return 0;
    register_set columns = 0;
    for (register_set left = row->described & arch->preserved; left; left &= left - 1) {
        unsigned column = (unsigned)__builtin_ctz(left);
        if (row->kind[column] == SAVED_AT_EXPRESSION &&
            expression_is_offset_from(at->section, (uint32_t)row->operand[column], arch->fp, false,
                                      &distance))
            columns |= REGISTER_BIT(column);
    }
    return columns & REGISTER_BIT(arch->fp) ? columns : 0;
}

static fw_walk_end find_return_address(const struct application *at, uint64_t *pc)
{
    unsigned column = at->row->return_column;
    if (column == ROW_PC_APART)
        return memory_read_number(at->frame.memory, at->cfa + at->row->pc_offset,
                                  at->frame.arch->address_size, pc)
                   ? FW_END_NONE
                   : FW_END_UNREADABLE;
    if (at->row->described & REGISTER_BIT(column))
        return recover(at, column, pc);
    /* A table that has it in a scratch register at a call vouches for the callee, as that of
     * glibc's rawmemchr for AArch64 does. */
    if (at->lingering & REGISTER_BIT(column)) {
        *pc = at->frame.registers->value[column];
        return FW_END_NONE;
    }
    /* With no rule it is still in its register, if the architecture has one for it. */
    return at->frame.arch->general & REGISTER_BIT(column) ? copy_register(at, column, pc)
                                                          : FW_END_BAD_TABLE;
}

fw_walk_end row_apply(struct walk *walk, const struct cfi_section *section, const struct row *row,
                      fw_registers *caller)
{
    const struct arch *arch = walk->arch;
    const fw_registers *callee = &walk->frame.registers;
    struct memory memory = walk_memory(walk);
    struct application at = {{arch, callee, &memory}, section, row, 0, walk->frame.lingering};
    fw_walk_end end = find_cfa(&at);
    if (end == FW_END_NONE)
        end = find_return_address(&at, &caller->pc);
    if (end != FW_END_NONE)
        return end;

    register_set described = row->described & arch->general;
    /* The call has overwritten the caller's own link register. A signal has not. */
    if (arch->has_link && walk->place.kind != PLACE_SIGNAL_RETURN) {
        described &= ~REGISTER_BIT(arch->link);
        caller->pc = walk_strip(walk, caller->pc);
    }
    if (walk->frame.interrupted)
        described &= ~outdated_columns(&at);
    caller->known = callee->known & arch->preserved & ~described;
    for (register_set left = (register_set)caller->known; left; left &= left - 1)
        caller->value[__builtin_ctz(left)] = callee->value[__builtin_ctz(left)];

    /* The CFA is the caller's sp by definition, unless the row says where else that is. */
    if (!(described & REGISTER_BIT(arch->sp)) || row->kind[arch->sp] <= SAVED_SAME) {
        described &= ~REGISTER_BIT(arch->sp);
        registers_set(caller, arch->sp, at.cfa);
    }
    for (; described; described &= described - 1) {
        unsigned column = (unsigned)__builtin_ctz(described);
        end = recover(&at, column, &caller->value[column]);
        if (end == FW_END_NONE)
            caller->known |= REGISTER_BIT(column);
        else if (column == arch->sp)
            return end;
    }
    return FW_END_NONE;
}

uint64_t row_find_slot(struct walk *walk, const struct cfi_section *section, const struct row *row,
                       unsigned column)
{
    struct memory memory = walk_memory(walk);
    struct application at = {{walk->arch, &walk->frame.registers, &memory}, section, row, 0, 0};
    uint64_t address;
    if (find_cfa(&at) != FW_END_NONE)
        return 0;
    if (row_has(row, column, SAVED_AT_CFA))
        return at.cfa + (uint64_t)row->operand[column];
    return row_has(row, column, SAVED_AT_EXPRESSION) &&
                   expression_evaluate(section, (uint32_t)row->operand[column], &at.frame, &at.cfa,
                                       &address) == FW_END_NONE
               ? address
               : 0;
}
