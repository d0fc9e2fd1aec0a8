/* A stack of remembered rows would cost a signal handler kilobytes. There is none: at
 * DW_CFA_remember_state the run looks ahead. If the matching restore comes before the wanted
 * address, all between them is void and is skipped; if not, that state is never needed. */
#include "tables/program.h"

struct run {
    const struct cfi_section *section;
    const struct fde *fde;
    const struct row *initial; /* the CIE's row; NULL while that is being built */
    uint64_t location;
    uint64_t address;
    unsigned first_column;
};

/* Moves past the DW_CFA_restore_state that matches the state just remembered, if it takes effect by
 * the wanted address. What is wrong with the instructions is left for the caller to meet. */
static NOINLINE bool skip_to_restore(struct run *run, size_t *offset, size_t end)
{
    struct reader reader = reader_between(run->section->bytes, *offset, end);
    uint64_t location = run->location;
    size_t depth = 1;
    while (depth > 0) {
        struct cfi_instruction in = cfi_decode(run->section, run->fde, &reader);
        if (in.action == CFI_ADVANCE)
            location += in.operand;
        else if (in.action == CFI_SET_LOCATION)
            location = in.operand;
        else if (in.action == CFI_REMEMBER_STATE)
            depth++;
        else if (in.action == CFI_RESTORE_STATE)
            depth--;
        if (reader.failed || in.action == CFI_INVALID || location > run->address)
            return false;
    }
    run->location = location;
    *offset = reader.offset;
    return true;
}

static void restore_column(const struct row *initial, unsigned column, struct row *row)
{
    if (initial && (initial->described & REGISTER_BIT(column)))
        row_set(row, column, initial->kind[column], initial->operand[column]);
    else
        row->described &= ~REGISTER_BIT(column);
}

static uint32_t clamp_column(uint64_t column)
{
    return (uint32_t)MIN(column, UINT32_MAX);
}

static bool run_program(struct run *run, size_t start, size_t end, struct row *row,
                        struct fault *fault)
{
    struct reader reader = reader_between(run->section->bytes, start, end);
    unsigned open_states = 0;
    while (reader_left(&reader) > 0) {
        size_t offset = reader.offset;
        struct cfi_instruction in = cfi_decode(run->section, run->fde, &reader);
        if (UNLIKELY(reader.failed) && in.action != CFI_INVALID)
            return fault_at(fault, offset, "the record ends inside a call frame instruction");
        switch (in.action) {
        case CFI_NOTHING:
        case CFI_TOGGLE_SIGNING:
            break;
        case CFI_ADVANCE:
        case CFI_SET_LOCATION:
            run->location = in.operand + (in.action == CFI_ADVANCE ? run->location : 0);
            if (run->location > run->address)
                return true;
            break;
        case CFI_SAVE:
            if (UNLIKELY((int64_t)in.operand != (int32_t)in.operand))
                return fault_at(fault, offset, "a register is saved over 2 GB from its frame");
            if (in.column - run->first_column < FW_REGISTER_COUNT)
                row_set(row, (unsigned)in.column - run->first_column, in.kind, (int32_t)in.operand);
            break;
        case CFI_RESTORE:
            if (in.column - run->first_column < FW_REGISTER_COUNT)
                restore_column(run->initial, (unsigned)in.column - run->first_column, row);
            break;
        case CFI_SET_CFA:
            row_set_cfa(row, clamp_column(in.column), (int64_t)in.operand);
            break;
        case CFI_SET_CFA_REGISTER:
            row_set_cfa(row, clamp_column(in.column), row->cfa_offset);
            break;
        case CFI_SET_CFA_OFFSET:
            row->cfa_offset = (int64_t)in.operand;
            break;
        case CFI_SET_CFA_EXPRESSION:
            row->cfa_kind = CFA_EXPRESSION;
            row->cfa_expression = (uint32_t)in.operand;
            break;
        case CFI_REMEMBER_STATE: {
            size_t next = reader.offset;
            if (!skip_to_restore(run, &next, end) && ++open_states > MAX_REMEMBERED_STATES)
                return fault_at(fault, offset, "more than 64 states are remembered at once");
            reader.offset = next;
            break;
        }
        case CFI_RESTORE_STATE:
            return fault_at(fault, offset, "DW_CFA_restore_state without a remembered state");
        case CFI_INVALID:
            return fault_at(fault, offset, "unknown call frame instruction");
        }
    }
    return true;
}

bool cfi_columns_at(const struct cfi_section *section, const struct fde *fde, uint64_t address,
                    unsigned first, struct row *row, struct fault *fault)
{
    struct run run = {section, fde, NULL, fde->start, address, first};
    row_init(row, fde->cie.return_column);
    if (!run_program(&run, fde->cie.program, fde->cie.end, row, fault))
        return false;
    if (run.location > address)
        return true;

    struct row initial;
    initial.described = 0;
    for (register_set left = row->described; left; left &= left - 1)
        restore_column(row, (unsigned)__builtin_ctz(left), &initial);
    run.initial = &initial;
    return run_program(&run, fde->program, fde->end, row, fault);
}
