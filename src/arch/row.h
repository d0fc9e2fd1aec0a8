/* A row: where, at one instruction, a function keeps the registers of its caller. Unwind tables
 * and the reading of instructions both produce rows. */
#ifndef ARCH_ROW_H
#define ARCH_ROW_H

#include <framewright/unwind.h>

typedef uint32_t register_set;

#define REGISTER_BIT(number) ((register_set)1 << (number))

enum cfa_kind {
    CFA_UNDEFINED,
    CFA_REGISTER,   /* cfa_register + cfa_offset */
    CFA_EXPRESSION, /* the value of the expression at cfa_expression */
};

/* An expression is named by the offset of its length in the table's section. */
enum saved_kind {
    SAVED_UNDEFINED,     /* lost; for the return address, there is no caller */
    SAVED_SAME,          /* still in its register */
    SAVED_AT_CFA,        /* in memory at CFA + operand */
    SAVED_IS_CFA,        /* equals CFA + operand */
    SAVED_IN_REGISTER,   /* in register `operand` */
    SAVED_AT_EXPRESSION, /* in memory at the expression's value */
    SAVED_IS_EXPRESSION, /* equals the expression's value */
};

/* As the return column: all columns are registers, and the pc lies at CFA + pc_offset. */
enum { ROW_PC_APART = FW_REGISTER_COUNT };

struct row {
    int64_t cfa_offset;
    uint32_t cfa_register;
    uint32_t cfa_expression;
    uint8_t cfa_kind;
    uint8_t return_column;
    uint16_t pc_offset;
    register_set described; /* the columns that have a kind; the ABI decides the others */
    uint8_t kind[FW_REGISTER_COUNT];
    int32_t operand[FW_REGISTER_COUNT];
};

static inline void row_init(struct row *row, unsigned return_column)
{
    row->cfa_offset = 0;
    row->cfa_register = 0;
    row->cfa_expression = 0;
    row->cfa_kind = CFA_UNDEFINED;
    row->return_column = (uint8_t)return_column;
    row->described = 0;
}

static inline void row_set_cfa(struct row *row, uint32_t number, int64_t offset)
{
    row->cfa_kind = CFA_REGISTER;
    row->cfa_register = number;
    row->cfa_offset = offset;
}

static inline void row_set(struct row *row, unsigned column, enum saved_kind kind, int32_t operand)
{
    row->described |= REGISTER_BIT(column);
    row->kind[column] = (uint8_t)kind;
    row->operand[column] = operand;
}

static inline bool row_has(const struct row *row, unsigned column, enum saved_kind kind)
{
    return (row->described & REGISTER_BIT(column)) && row->kind[column] == kind;
}

#endif
