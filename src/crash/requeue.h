/* Has the kernel deliver a signal once more, as it was. Signal-safe. */
#ifndef CRASH_REQUEUE_H
#define CRASH_REQUEUE_H

#include <ucontext.h>

#include "base/signals.h"

/* It comes once it is unblocked. */
void requeue_signal(const siginfo_t *info);

/* It comes as the handler returns, and on the stack that it interrupted. False if the handler is on
 * that already, or if there is no room. */
bool requeue_on_thread_stack(const siginfo_t *info, ucontext_t *context);

/* A handler begins with this, which gives the thread its alternate stack back. */
void requeue_arrive(ucontext_t *context);

#endif
