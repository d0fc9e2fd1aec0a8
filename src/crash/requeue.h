/* Has the kernel deliver a signal once more, as it was. Signal-safe. */
#ifndef CRASH_REQUEUE_H
#define CRASH_REQUEUE_H

#include <ucontext.h>

#include "base/signals.h"

/* It comes to this thread once it is unblocked. */
void requeue_signal(const siginfo_t *info);

/* To this thread or to the whole process, as it was sent. */
void requeue_as_sent(const siginfo_t *info);

/* The same, and the thread blocks it from the handler's return on. */
void requeue_blocked(const siginfo_t *info, ucontext_t *context);

#endif
