#include "tables/validate.h"

#include "tables/expression.h"
#include "tables/program.h"

struct validation {
    const struct arch *arch;
    const struct cfi_section *section;
    const struct fde *fde;
    uint64_t location; /* from the FDE's start */
    unsigned open_states;
    uint64_t had_cfa; /* a bit for each open state, the latest lowest */
    bool has_cfa;
};

_Static_assert(MAX_REMEMBERED_STATES <= 64, "had_cfa has a bit for each");

static bool is_register(const struct validation *validation, uint64_t column)
{
    return !validation->arch || column < validation->arch->column_count;
}

/* After a branch the depth depends on the values, and is no longer followed. */
static bool validate_expression(const struct validation *validation, uint64_t offset,
                                unsigned depth, struct fault *fault)
{
    struct reader reader = expression_open(validation->section, (uint32_t)offset);
    size_t start = reader.offset;
    bool has_branched = false;
    while (reader_left(&reader) > 0) {
        size_t at = reader.offset;
        struct expression_op op;
        if (!expression_decode(validation->section, &reader, &op))
            return fault_at(fault, at, "an operation of an expression is unknown or cut short");
        if (op.opcode == DW_OP_bregx && !is_register(validation, op.column))
            return fault_at(fault, at, "an expression reads a register that does not exist");
        if (!has_branched && depth < op.pops)
            return fault_at(fault, at, "an expression takes more values than its stack holds");
        depth += op.pushes - op.pops;
        if (!has_branched && depth > MAX_EXPRESSION_DEPTH)
            return fault_at(fault, at, "an expression has more than 32 values on its stack");
        if (op.opcode == DW_OP_bra || op.opcode == DW_OP_skip) {
            has_branched = true;
            if (reader.offset + op.operand - start > reader.end - start)
                return fault_at(fault, at, "a branch leaves its expression");
        }
    }
    return has_branched || depth > 0 || fault_at(fault, offset, "an expression yields no value");
}

static bool validate_save(const struct validation *validation, const struct cfi_instruction *in,
                          size_t offset, struct fault *fault)
{
    if (in->kind == SAVED_AT_EXPRESSION || in->kind == SAVED_IS_EXPRESSION)
        return validate_expression(validation, in->operand, 1, fault);
    if (in->kind == SAVED_IN_REGISTER && !is_register(validation, in->operand))
        return fault_at(fault, offset, "a register is saved in one that does not exist");
    return (int64_t)in->operand == (int32_t)in->operand ||
           fault_at(fault, offset, "a register is saved over 2 GB from its frame");
}

static const char *move_to(struct validation *validation, uint64_t location)
{
    if (location < validation->location)
        return "the location moves backwards";
    if (location > validation->fde->size)
        return "the location moves past the end of the FDE's code";
    if (location > validation->location && !validation->has_cfa)
        return "some code has no rule for the CFA";
    validation->location = location;
    return NULL;
}

/* NULL, or what is wrong. */
static const char *change_state(struct validation *validation, const struct cfi_instruction *in)
{
    switch (in->action) {
    case CFI_ADVANCE:
        return move_to(validation, validation->location + in->operand);
    case CFI_SET_LOCATION:
        return move_to(validation, in->operand < validation->fde->start
                                       ? UINT64_MAX
                                       : in->operand - validation->fde->start);
    case CFI_TOGGLE_SIGNING:
        return validation->arch && validation->arch->signs_returns
                   ? NULL
                   : "unknown call frame instruction";
    case CFI_REMEMBER_STATE:
        validation->had_cfa = validation->had_cfa << 1 | validation->has_cfa;
        return ++validation->open_states > MAX_REMEMBERED_STATES
                   ? "more than 64 states are remembered at once"
                   : NULL;
    case CFI_RESTORE_STATE:
        validation->has_cfa = validation->had_cfa & 1;
        validation->had_cfa >>= 1;
        return validation->open_states-- == 0 ? "DW_CFA_restore_state without a remembered state"
                                              : NULL;
    case CFI_SET_CFA:
    case CFI_SET_CFA_REGISTER:
    case CFI_SET_CFA_EXPRESSION:
        validation->has_cfa = true;
        return NULL;
    default:
        return NULL;
    }
}

static bool validate_program(struct validation *validation, size_t start, size_t end,
                             struct fault *fault)
{
    struct reader reader = reader_between(validation->section->bytes, start, end);
    while (reader_left(&reader) > 0) {
        size_t offset = reader.offset;
        struct cfi_instruction in = cfi_decode(validation->section, validation->fde, &reader);
        const char *cause = in.action == CFI_INVALID ? "unknown call frame instruction"
                            : reader.failed ? "the record ends inside a call frame instruction"
                            : !is_register(validation, in.column)
                                ? "an instruction names a register that does not exist"
                                : change_state(validation, &in);
        if (cause)
            return fault_at(fault, offset, cause);
        if ((in.action == CFI_SAVE && !validate_save(validation, &in, offset, fault)) ||
            (in.action == CFI_SET_CFA_EXPRESSION &&
             !validate_expression(validation, in.operand, 0, fault)))
            return false;
    }
    return true;
}

bool cfi_validate_cie(const struct arch *arch, const struct cfi_section *section,
                      const struct cie *cie, struct fault *fault)
{
    if (cie->code_alignment == 0 || cie->data_alignment == 0)
        return fault_at(fault, cie->offset, "an alignment factor of the CIE is zero");
    struct fde any = {.size = UINT64_MAX, .cie = *cie};
    struct validation validation = {.arch = arch, .section = section, .fde = &any};
    return validate_program(&validation, cie->program, cie->end, fault);
}

bool cfi_validate_fde(const struct arch *arch, const struct cfi_section *section,
                      const struct fde *fde, struct fault *fault)
{
    struct validation validation = {.arch = arch, .section = section, .fde = fde};
    if (!validate_program(&validation, fde->cie.program, fde->cie.end, fault))
        return false;
    validation.open_states = 0;
    if (!validate_program(&validation, fde->program, fde->end, fault))
        return false;
    const char *cause = move_to(&validation, fde->size);
    return !cause || fault_at(fault, fde->offset, cause);
}
