/* Decodes call frame instructions into the few operations that they spell in many ways. It is
 * inline because building a row spends most of its time here. Signal-safe. */
#ifndef TABLES_INSTRUCTION_H
#define TABLES_INSTRUCTION_H

#include "arch/row.h"
#include "tables/cfi.h"

enum cfi_action {
    CFI_INVALID, /* an unknown opcode */
    CFI_NOTHING,
    CFI_TOGGLE_SIGNING, /* of the return address; a walk strips every one, so it need not know */
    CFI_ADVANCE,        /* by `operand` bytes */
    CFI_SET_LOCATION,   /* to `operand` */
    CFI_SAVE,           /* `column` is saved as `kind` and `operand` say */
    CFI_RESTORE,        /* `column` is as the CIE has it */
    CFI_REMEMBER_STATE,
    CFI_RESTORE_STATE,
    CFI_SET_CFA, /* to `column` + `operand` */
    CFI_SET_CFA_REGISTER,
    CFI_SET_CFA_OFFSET,
    CFI_SET_CFA_EXPRESSION,
};

struct cfi_instruction {
    enum cfi_action action;
    enum saved_kind kind;
    uint64_t column;
    uint64_t operand;
};

static ALWAYS_INLINE struct cfi_instruction cfi_act(enum cfi_action action, uint64_t column,
                                                    uint64_t operand)
{
    return (struct cfi_instruction){action, SAVED_UNDEFINED, column, operand};
}

static ALWAYS_INLINE struct cfi_instruction cfi_save(uint64_t column, enum saved_kind kind,
                                                     uint64_t operand)
{
    return (struct cfi_instruction){CFI_SAVE, kind, column, operand};
}

/* Skips an expression, and returns the offset that names it. */
static inline uint64_t cfi_skip_expression(struct reader *reader)
{
    size_t offset = reader->offset;
    reader_skip(reader, read_uleb(reader));
    return offset;
}

/* Decodes an instruction whose first operand is a column. */
static ALWAYS_INLINE struct cfi_instruction cfi_decode_with_column(struct reader *reader,
                                                                   uint8_t opcode, uint64_t factor)
{
    uint64_t column = read_uleb(reader);
    switch (opcode) {
    case DW_CFA_def_cfa:
        return cfi_act(CFI_SET_CFA, column, read_uleb(reader));
    case DW_CFA_def_cfa_sf:
        return cfi_act(CFI_SET_CFA, column, (uint64_t)read_sleb(reader) * factor);
    case DW_CFA_def_cfa_register:
        return cfi_act(CFI_SET_CFA_REGISTER, column, 0);
    case DW_CFA_restore_extended:
        return cfi_act(CFI_RESTORE, column, 0);
    case DW_CFA_undefined:
        return cfi_save(column, SAVED_UNDEFINED, 0);
    case DW_CFA_same_value:
        return cfi_save(column, SAVED_SAME, 0);
    case DW_CFA_register:
        return cfi_save(column, SAVED_IN_REGISTER, read_uleb(reader));
    case DW_CFA_offset_extended:
        return cfi_save(column, SAVED_AT_CFA, read_uleb(reader) * factor);
    case DW_CFA_offset_extended_sf:
        return cfi_save(column, SAVED_AT_CFA, (uint64_t)read_sleb(reader) * factor);
    case DW_CFA_GNU_negative_offset_extended:
        return cfi_save(column, SAVED_AT_CFA, -(read_uleb(reader) * factor));
    case DW_CFA_val_offset:
        return cfi_save(column, SAVED_IS_CFA, read_uleb(reader) * factor);
    case DW_CFA_val_offset_sf:
        return cfi_save(column, SAVED_IS_CFA, (uint64_t)read_sleb(reader) * factor);
    case DW_CFA_expression:
        return cfi_save(column, SAVED_AT_EXPRESSION, cfi_skip_expression(reader));
    case DW_CFA_val_expression:
        return cfi_save(column, SAVED_IS_EXPRESSION, cfi_skip_expression(reader));
    default:
        return cfi_act(CFI_INVALID, 0, 0);
    }
}

/* The result means nothing if the reader has failed. */
static ALWAYS_INLINE struct cfi_instruction cfi_decode(const struct cfi_section *section,
                                                       const struct fde *fde, struct reader *reader)
{
    const struct cie *cie = &fde->cie;
    uint64_t factor = (uint64_t)cie->data_alignment;
    uint8_t opcode = read_u8(reader);
    uint8_t embedded = opcode & DW_CFA_OPERAND_MASK;
    if (opcode - embedded == DW_CFA_advance_loc)
        return cfi_act(CFI_ADVANCE, 0, embedded * cie->code_alignment);
    if (opcode == DW_CFA_def_cfa_offset)
        return cfi_act(CFI_SET_CFA_OFFSET, 0, read_uleb(reader));
    if (opcode - embedded == DW_CFA_offset)
        return cfi_save(embedded, SAVED_AT_CFA, read_uleb(reader) * factor);
    if (opcode - embedded == DW_CFA_restore)
        return cfi_act(CFI_RESTORE, embedded, 0);

    switch (opcode) {
    case DW_CFA_nop:
        return cfi_act(CFI_NOTHING, 0, 0);
    case DW_CFA_AARCH64_negate_ra_state:
    case DW_CFA_AARCH64_negate_ra_state_with_pc:
        return cfi_act(CFI_TOGGLE_SIGNING, 0, 0);
    case DW_CFA_GNU_args_size:
        return cfi_act(CFI_NOTHING, 0, read_uleb(reader));
    case DW_CFA_advance_loc1:
        return cfi_act(CFI_ADVANCE, 0, read_u8(reader) * cie->code_alignment);
    case DW_CFA_advance_loc2:
        return cfi_act(CFI_ADVANCE, 0, read_u16(reader) * cie->code_alignment);
    case DW_CFA_advance_loc4:
        return cfi_act(CFI_ADVANCE, 0, read_u32(reader) * cie->code_alignment);
    case DW_CFA_MIPS_advance_loc8:
        return cfi_act(CFI_ADVANCE, 0, read_u64(reader) * cie->code_alignment);
    case DW_CFA_set_loc: {
        struct reader operand = *reader; /* a copy, so that `reader` can stay in registers */
        uint64_t location = cfi_read_pointer(section, &operand, cie->address_encoding,
                                             cie->address_size, fde->start);
        *reader = operand;
        return cfi_act(CFI_SET_LOCATION, 0, location);
    }
    case DW_CFA_remember_state:
        return cfi_act(CFI_REMEMBER_STATE, 0, 0);
    case DW_CFA_restore_state:
        return cfi_act(CFI_RESTORE_STATE, 0, 0);
    case DW_CFA_def_cfa_offset_sf:
        return cfi_act(CFI_SET_CFA_OFFSET, 0, (uint64_t)read_sleb(reader) * factor);
    case DW_CFA_def_cfa_expression:
        return cfi_act(CFI_SET_CFA_EXPRESSION, 0, cfi_skip_expression(reader));
    default:
        return cfi_decode_with_column(reader, opcode, factor);
    }
}

#endif
