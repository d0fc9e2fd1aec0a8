/* Attached threads, and how they come to stand still.
 *
 * A thread is parked while a stub has its registers and it keeps away from its compiled frames; a
 * safepoint is a short parking. It parks and unparks by one atomic exchange, unless it is wanted.
 * So whoever has the lock and has marked a parked thread as wanted may use its stack. */
#ifndef DEOPT_THREADS_H
#define DEOPT_THREADS_H

#include "deopt/runtime.h"

/* The calling thread, or NULL. */
fw_deopt_thread *thread_attached_to(const fw_deopt *deopt);

/* With the lock. The second is for a thread that no collector waits for. */
void wait_for_change(fw_deopt *deopt);
void wait_for_collection(fw_deopt *deopt);

/* Marks it as wanted. Returns whether it is parked; if not, it sets its poll word. It needs the
 * lock, except on the thread itself. */
bool thread_want(fw_deopt_thread *thread);

/* On the thread itself, without the lock. */
void thread_pause(fw_deopt_thread *thread, struct machine *machine);

static inline bool thread_is_parked(const fw_deopt_thread *thread)
{
    return atomic_load(&thread->flags) & THREAD_IS_PARKED;
}

#endif
