/* What the code before a pc tells. It is read backwards, and may be data. */
#ifndef ARCH_ARM_REWIND_H
#define ARCH_ARM_REWIND_H

#include "arch/arm/arm.h"

/* The nearest push of lr before `pc`, in the same instruction set, or 0. */
uint64_t arm_previous_push(const struct memory *memory, uint64_t pc);

/* The start of the nearest prologue between `low` and `pc` that leaves lr where it is, or 0. */
uint64_t arm_previous_leaf_prologue(const struct memory *memory, uint64_t low, uint64_t pc);

/* How much a function has put on the stack before that push: its arguments, if it is variadic. */
int32_t arm_size_before_push(const struct memory *memory, uint64_t push);

/* Whether one of the last few instructions has popped lr, as before a tail call. */
bool arm_follows_pop_of_link(const struct memory *memory, uint64_t pc);

/* The end of the last return or branch shortly before `pc`, or 0. */
uint64_t arm_block_start(const struct memory *memory, uint64_t pc);

/* Whether a load before `pc` takes its literal from there. */
bool arm_literal_is_at(const struct memory *memory, uint64_t pc);

/* The address just after the jump from `pc` to `end`, if the code before has taken it, or 0. */
uint64_t arm_table_after(const struct memory *memory, uint64_t pc, uint64_t end);

/* By the comparison that guards the jump at `pc`, and else 0. REGISTER_ZERO means any register. */
unsigned arm_table_length(const struct memory *memory, uint64_t pc, unsigned index_register);

#endif
