/* The kernel knows only our alternate stack, so neither a sample nor a crash takes any of the
 * program's stacks, however small they are. The program's alternate stack exists here. Before one
 * of its handlers runs, the signal's frame moves to where the kernel would have put it. */
#ifndef PRELOAD_SIGNAL_STACK_H
#define PRELOAD_SIGNAL_STACK_H

#include "arch/signal_frame.h"
#include "base/signal_stack.h"

/* Makes it the calling thread's. */
void signal_stack_enter(stack_t own);

/* Tells the kernel of the program's stack instead. False if the thread is running on ours. */
bool signal_stack_leave(void);

/* Go has found our stacks by a raw system call, and its handlers expect to run on them. */
void signal_stack_lend(void);

enum frame_move { FRAME_STAYS, FRAME_MOVED, FRAME_HAS_NO_ROOM };

/* For our handler, which the kernel has called: copies its frame to the stack that is due to a
 * handler with those flags, and sets the call's frame and first three arguments. */
enum frame_move signal_stack_move_frame(const siginfo_t *info, const ucontext_t *context, int flags,
                                        struct handler_call *call);

/* Whether the program's stack has SS_AUTODISARM. The kernel takes such a stack away while a handler
 * runs, so here signal_stack_rearm must follow the handler. */
bool signal_stack_disarms(void);
void signal_stack_rearm(ucontext_t *context);

/* Calls the function on our stack, with all signals blocked for good. */
void signal_stack_run(void (*function)(void *), void *argument);

#endif
