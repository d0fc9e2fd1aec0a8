/* The DWARF expressions of unwind tables. Signal-safe. */
#ifndef TABLES_EXPRESSION_H
#define TABLES_EXPRESSION_H

#include "arch/arch.h"
#include "tables/cfi.h"

enum { MAX_EXPRESSION_DEPTH = 32, MAX_EXPRESSION_STEPS = 1000 };

/* The frame that an expression reads. */
struct expression_frame {
    const struct arch *arch;
    const fw_registers *registers;
    const struct memory *memory;
};

/* One operation. Its spellings are folded: every constant is a DW_OP_constu, every register a
 * DW_OP_bregx, DW_OP_dup and DW_OP_over are DW_OP_pick, DW_OP_deref is DW_OP_deref_size. */
struct expression_op {
    uint8_t opcode;
    uint8_t pops; /* how many values it needs */
    uint8_t pushes;
    uint64_t operand;
    uint64_t column;
};

/* A reader over the operations of the expression that `offset` names. */
struct reader expression_open(const struct cfi_section *section, uint32_t offset);

/* False if the operation is unknown, cut short, or not allowed in an unwind table. */
bool expression_decode(const struct cfi_section *section, struct reader *reader,
                       struct expression_op *op);

/* `cfa` starts on the stack unless it is NULL. Returns FW_END_NONE, or why there is no value. */
fw_walk_end expression_evaluate(const struct cfi_section *section, uint32_t offset,
                                const struct expression_frame *frame, const uint64_t *cfa,
                                uint64_t *value);

/* Whether the expression is just `column` + offset, or if `loads` the word at that address. */
bool expression_is_offset_from(const struct cfi_section *section, uint32_t offset, unsigned column,
                               bool loads, int64_t *distance);

#endif
