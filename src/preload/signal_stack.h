/* Gives each thread an alternate stack for samples, so that they take none of a small stack: a
 * thread's, or a coroutine's. The program is not told of it, and may set one of its own instead. */
#ifndef PRELOAD_SIGNAL_STACK_H
#define PRELOAD_SIGNAL_STACK_H

struct signal_stack;

/* NULL if memory ran out. */
struct signal_stack *signal_stack_create(void);
void signal_stack_destroy(struct signal_stack *stack);
void *signal_stack_top(struct signal_stack *stack);

/* Makes it the calling thread's. NULL is allowed. */
void signal_stack_enter(struct signal_stack *stack);

/* Destroys the calling thread's. */
void signal_stack_leave(void);

#endif
