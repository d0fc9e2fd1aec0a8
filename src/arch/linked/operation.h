/* An instruction of an architecture with a link register, as far as it matters for finding a
 * function's frame. Signal-safe, as is all in this folder. */
#ifndef ARCH_LINKED_OPERATION_H
#define ARCH_LINKED_OPERATION_H

#include "arch/arch.h"
#include "base/compiler.h"

/* Beyond the numbers of real registers. ZERO reads as 0, and loses what is written to it. */
enum { REGISTER_PC = 32, REGISTER_ZERO, OPERAND_COUNT };

enum { CONDITION_ALWAYS = 14 };

enum operation_kind {
    OP_OTHER,        /* changes `clobbered` alone */
    OP_ADD,          /* target = base + offset; a jump if the target is the pc */
    OP_ADD_REGISTER, /* target = base + offset * other, where offset is 1 or -1 */
    OP_HIGH_HALF,    /* bits 16 to 31 of target = offset */
    OP_ADDRESS,      /* target = address */
    OP_LITERAL,      /* target = the word at address, where `offset` bytes of data lie */
    OP_LOAD,         /* `target`, `other` and then `list`, from base + offset upwards */
    OP_STORE,
    OP_BRANCH,       /* to address */
    OP_BRANCH_MAYBE, /* to address, on a condition that is not followed */
    OP_CALL,         /* to address, or 0 if it is indirect */
    OP_SWITCH,       /* by `other`, through a table at address whose entries have `offset` bytes */
    OP_IT,           /* `offset` is the state of the block that begins */
    OP_SYSTEM_CALL,
    OP_STOP, /* a trap, or no instruction at all */
};

/* Addresses of code have the instruction set in their lowest bit. */
struct operation {
    uint64_t address;
    int32_t offset;
    int32_t writeback; /* is added to base, whatever the kind */
    register_set list, clobbered;
    uint8_t kind, length, condition;
    uint8_t target, base, other; /* REGISTER_ZERO where there is none */
    bool is_pair;                /* a load or store has `other` */
    bool sets_flags;
};

struct isa {
    const struct arch *arch;
    uint8_t pc;                 /* REGISTER_PC, unless instructions can name it */
    uint8_t system_call_number; /* the register */
    uint16_t exit_numbers[2];
    register_set stub_registers; /* a jump through one leaves the function */
    bool saves_by_pushing;       /* so what is stored within a frame is a spill */

    /* `in_block` says that an IT block holds the instruction. False if it cannot be read. */
    bool (*decode)(const struct memory *memory, uint64_t pc, bool in_block, struct operation *op);

    /* These may be NULL. Whether the call that ends at `pc` is followed by data. */
    bool (*data_follows)(const struct memory *memory, uint64_t pc);

    /* The table of words that follows the jump at `pc`, which ends at `end`, or 0. */
    uint64_t (*table_after)(const struct memory *memory, uint64_t pc, uint64_t end);

    /* How many entries the table of the jump at `pc` has, or 0 if nothing tells. */
    unsigned (*table_length)(const struct memory *memory, uint64_t pc, unsigned index_register);

    /* Where the entry at `entry` leads, in a table at `table` with entries of `size` bytes. */
    bool (*table_target)(const struct memory *memory, uint64_t table, unsigned size, uint64_t entry,
                         uint64_t *target);
};

static inline struct operation operation_of_length(unsigned length)
{
    return (struct operation){.length = (uint8_t)length,
                              .condition = CONDITION_ALWAYS,
                              .target = REGISTER_ZERO,
                              .base = REGISTER_ZERO,
                              .other = REGISTER_ZERO};
}

static inline uint32_t bits_at(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1u << count) - 1);
}

static inline int32_t signed_bits(uint32_t value, unsigned count)
{
    return (int32_t)(value << (32 - count)) >> (32 - count);
}

static inline void op_set(struct operation *op, enum operation_kind kind, unsigned target,
                          unsigned base, int32_t offset)
{
    op->kind = (uint8_t)kind;
    op->target = (uint8_t)target;
    op->base = (uint8_t)base;
    op->offset = offset;
}

static inline void op_add_register(struct operation *op, unsigned target, unsigned base,
                                   bool subtracts, unsigned other)
{
    op_set(op, OP_ADD_REGISTER, target, base, subtracts ? -1 : 1);
    op->other = (uint8_t)other;
}

static inline void op_go(struct operation *op, enum operation_kind kind, uint64_t address)
{
    op->kind = (uint8_t)kind;
    op->address = address;
}

static inline void op_clobber(struct operation *op, unsigned reg)
{
    op->clobbered |= reg < FW_REGISTER_COUNT ? REGISTER_BIT(reg) : 0;
}

#endif
