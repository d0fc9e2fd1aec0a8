/* Gives each thread an alternate stack for crashes, and for samples, so that they take none of a
 * small stack: a thread's, or a coroutine's. The program is not told of it, and may set one of its
 * own instead. */
#ifndef PRELOAD_SIGNAL_STACK_H
#define PRELOAD_SIGNAL_STACK_H

#include "base/signal_stack.h"

/* Makes it the calling thread's. NULL is allowed. */
void signal_stack_enter(struct signal_stack *stack);

/* Destroys the calling thread's. */
void signal_stack_leave(void);

/* Whether handlers that use alternate stacks must hold samples off. */
bool signal_stack_shields_handlers(void);

#endif
