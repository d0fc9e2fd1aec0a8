/* Stacks for signal handlers, each with a guard below it. Signal-safe. */
#ifndef BASE_SIGNAL_STACK_H
#define BASE_SIGNAL_STACK_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* A program's alternate stack of this size has room for our handlers beside its own. */
enum { ROOMY_SIGNAL_STACK_SIZE = 64 << 10 };

struct signal_stack;

/* NULL if memory ran out. */
struct signal_stack *signal_stack_create(void);
void signal_stack_destroy(struct signal_stack *stack);

void *signal_stack_top(struct signal_stack *stack);
stack_t signal_stack_extent(struct signal_stack *stack);

static inline bool stack_holds(stack_t stack, uint64_t address)
{
    return address - (uintptr_t)stack.ss_sp < stack.ss_size;
}

/* The alternate stack on which the calling thread's handlers run. It asks libc, because under the
 * agent the kernel knows only the agent's. */
stack_t signal_stack_current(void);

/* Makes sure that it is not the calling thread's. False if the thread is running on it. */
bool signal_stack_withdraw(struct signal_stack *stack);

#endif
