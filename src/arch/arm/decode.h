/* Decodes ARMv7's two instruction sets. The encodings are those of chapters A5 and A6 of the
 * Architecture Reference Manual. */
#ifndef ARCH_ARM_DECODE_H
#define ARCH_ARM_DECODE_H

#include "arch/arm/arm.h"

void arm_decode(uint32_t word, uint32_t pc, struct operation *op);
void thumb_decode_narrow(uint32_t halfword, uint32_t pc, bool in_block, struct operation *op);

/* The first halfword is the upper one. */
void thumb_decode_wide(uint32_t word, uint32_t pc, struct operation *op);

/* ---- What the two have in common. `aligned_pc` is what the pc reads as in an address. ---- */

struct indexing {
    bool is_before, adds, writes_back;
};

/* Of one or two whole registers, at an immediate distance. `other` may be REGISTER_ZERO. */
void arm_decode_transfer(struct operation *op, bool loads, unsigned target, unsigned other,
                         unsigned base, struct indexing indexing, uint32_t distance,
                         uint32_t aligned_pc);

/* The same fields are in the same places in both sets. */
void arm_decode_multiple(uint32_t word, struct operation *op);
void arm_decode_coprocessor(uint32_t word, uint32_t aligned_pc, struct operation *op);
void arm_decode_vector_transfer(uint32_t word, struct operation *op);

void arm_decode_add(struct operation *op, unsigned target, unsigned base, uint32_t addend,
                    uint32_t aligned_pc);

static inline void arm_decode_switch(uint32_t word, uint32_t table, int32_t size,
                                     struct operation *op)
{
    op_go(op, OP_SWITCH, table);
    op->offset = size;
    op->other = (uint8_t)bits_at(word, 0, 4);
}

/* For a field in which 15 means none. */
static inline void arm_clobber_unless_pc(struct operation *op, unsigned reg)
{
    if (reg != FW_ARM_PC)
        op_clobber(op, reg);
}

#endif
