/* Finds a frame by following its function from the push that began it. This serves where no return
 * can be reached: in endless loops, before calls that never return, and at computed jumps. */
#ifndef ARCH_ARM_PROLOGUE_H
#define ARCH_ARM_PROLOGUE_H

#include "arch/arm/arm.h"

struct approach {
    bool has_row; /* that at the pc if it was reached, and else that of the function's body */
    bool is_reached;
    bool crosses_call; /* just now; it may be one that never returns, and end another function */
    bool jumps;        /* to unknown places, with its frame set up */
    bool is_partial;   /* it does that, or some of its paths have been given up */
};

/* `flags` are those that the frame may have, as in a path. */
struct approach arm_approach(struct paths *paths, const struct memory *memory, uint64_t push,
                             uint64_t pc, uint16_t flags, struct row *row);

#endif
