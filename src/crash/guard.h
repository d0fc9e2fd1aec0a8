/* Runs a step of a report so that a fault or a hang ends only that step. It is for the thread that
 * has the turn. Signal-safe. */
#ifndef CRASH_GUARD_H
#define CRASH_GUARD_H

#include "crash/incident.h"

/* libc keeps this signal for setuid or cancellation, so a program cannot block it through libc.
 * While a report is written, it carries deadlines and stops the other threads. */
enum { COURIER_SIGNAL = 33 };

enum { STEP_DONE = 0, STEP_LATE = COURIER_SIGNAL, STEP_EXITED = -1 };

/* Around all steps. False if the system refuses a timer, so that steps have no deadline. */
bool guard_open(void);
void guard_close(void);

/* Returns one of the above, or the fatal signal. */
int guard_run(void (*step)(void *), void *argument, uint64_t nanoseconds);

/* For the signal handlers. */
bool guard_is_running(void);
_Noreturn void guard_abandon(int number);

/* Returns false unless the thread is in a step. The step's own signal abandons it, and one from
 * elsewhere waits. */
bool guard_take_fatal_signal(const struct incident *incident, const siginfo_t *info);

/* Returns false unless the signal is a deadline, and does not return if that is the step's. */
bool guard_take_signal(const siginfo_t *info);

#endif
