/* Runs operations on symbols. Each value is expressed in the registers at the start, so what is
 * found holds for every frame that is there. */
#ifndef ARCH_LINKED_MACHINE_H
#define ARCH_LINKED_MACHINE_H

#include "arch/linked/operation.h"

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,    /* what `base` held at the start + offset */
    VALUE_LOADED, /* the word that was at that address at the start */
    VALUE_SPENT,  /* the link register after a call */
};

struct value {
    unsigned kind : 2;
    unsigned base : 6;
    signed offset : 24;
};

/* No two registers that a function saves have the same number modulo this. */
enum { SLOT_COUNT = 16 };

struct machine {
    struct value registers[OPERAND_COUNT];
    struct value slots[SLOT_COUNT]; /* where each register's first value has been stored */
    register_set pushed;            /* those of the slots that sp has moved for */
    bool has_saved_link;            /* at any time */
    bool has_loaded_sp;             /* from three words below it, as the APCS has it */
};

/* Only in an interrupted frame do the link register and the scratch registers hold anything. */
void machine_init(struct machine *machine, const struct isa *isa, bool interrupted);

/* All of an operation but its transfer of control. If it writes the pc, that gets the target. */
void machine_run(struct machine *machine, const struct isa *isa, const struct memory *memory,
                 const struct operation *op);

/* Makes unknown whatever the operation writes, for one that may or may not run. */
void machine_blur(struct machine *machine, const struct operation *op);

/* If the two have the same frame, makes `machine` stand for both. */
bool machine_merge(struct machine *machine, const struct machine *other, const struct isa *isa);

/* Whether sp follows from one that a frame can be based on: sp itself, or a preserved register. */
bool machine_knows_sp(const struct machine *machine, const struct isa *isa);

/* Whether the value came from a part of the stack that has been given up since. */
bool machine_has_popped(const struct machine *machine, const struct isa *isa, struct value value);

/* The row at the start, from a machine that is about to return to `return_address`. */
bool machine_row_at_start(const struct machine *machine, const struct isa *isa,
                          struct value return_address, struct row *row);

/* The row here, from a machine that started at the function's entry. The CFA is from `base`. */
bool machine_row_here(const struct machine *machine, const struct isa *isa, unsigned base,
                      struct row *row);

static inline struct value value_sum(unsigned base, int64_t offset)
{
    struct value sum = {0};
    if (offset >= INT32_MIN / 256 && offset <= INT32_MAX / 256) {
        uint32_t word = VALUE_SUM | base % 64 << 2 | (uint32_t)offset << 8;
        memcpy(&sum, &word, sizeof sum);
    }
    return sum;
}

static inline bool value_equals(struct value a, struct value b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static inline bool value_is_from(struct value value, unsigned base)
{
    return value.kind == VALUE_SUM && value.base == base;
}

/* The registers that an operation loads or stores, but for a pc that has no number. */
static inline register_set operation_transfers(const struct operation *op)
{
    uint64_t named = (uint64_t)1 << op->target | (uint64_t)1 << op->other;
    return op->kind == OP_LOAD || op->kind == OP_STORE ? op->list | (register_set)named : 0;
}

static inline register_set operation_writes(const struct operation *op)
{
    uint64_t written = op->clobbered | (op->writeback ? (uint64_t)1 << op->base : 0);
    if (op->kind != OP_STORE)
        written |= operation_transfers(op) | (uint64_t)1 << op->target;
    return (register_set)written;
}

/* What it writes, and its base. */
static inline register_set operation_uses(const struct operation *op)
{
    return operation_writes(op) | (register_set)((uint64_t)1 << op->base);
}

#endif
