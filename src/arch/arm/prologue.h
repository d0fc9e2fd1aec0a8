/* Finds a frame by following its function from the push that began it. This serves where no return
 * can be reached: in endless loops, before calls that never return, and at computed jumps. */
#ifndef ARCH_ARM_PROLOGUE_H
#define ARCH_ARM_PROLOGUE_H

#include "arch/arm/arm.h"

/* The nearest push of lr before `pc`, in the same instruction set, or 0. */
uint64_t arm_previous_push(const struct memory *memory, uint64_t pc);

/* How much a function has put on the stack before that push: its arguments, if it is variadic. */
int32_t arm_size_before_push(const struct memory *memory, uint64_t push);

/* Whether a load before `pc` takes its literal from there. */
bool arm_literal_is_at(const struct memory *memory, uint64_t pc);

struct approach {
    bool has_row; /* that at the pc if it was reached, and else that of the function's body */
    bool is_reached;
    bool crosses_call; /* which may be one that never returns, at the end of another function */
    bool jumps;        /* to unknown places, with its frame set up */
};

struct approach arm_approach(struct paths *paths, const struct memory *memory, uint64_t push,
                             uint64_t pc, struct row *row);

#endif
