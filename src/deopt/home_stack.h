/* The stack on which a thread has attached. It is the only one of the thread's that a scan can
 * vouch for: nothing lists a program's fibers, or says where a suspended one has stopped.
 *
 * A stack is known by its root, the place where a walk of it ends. That also tells it from a fiber
 * whose stack is an array in one of its frames, which no comparison of addresses can. */
#ifndef DEOPT_HOME_STACK_H
#define DEOPT_HOME_STACK_H

#include <stdbool.h>
#include <stdint.h>

struct home_stack {
    uint64_t root;     /* the sp of the last frame that tables led to, when the thread attached */
    bool is_outermost; /* that frame is; otherwise it has no table, and the stack goes on */
    uint64_t low;      /* the lowest address that is known to be in the stack */
    uint64_t floor;    /* the highest that is known to lie below it */
};

/* Whether a walk whose last frame has this sp is one of the home stack. */
bool home_stack_ends_at(struct home_stack *stack, uint64_t sp, bool is_outermost);

bool home_stack_reaches(struct home_stack *stack, uint64_t address);

/* By addresses alone, so a fiber's stack that lies inside it counts as a part of it. */
static inline bool home_stack_holds(struct home_stack *stack, uint64_t address)
{
    return (address >= stack->low && address <= stack->root) || home_stack_reaches(stack, address);
}

#endif
