/* A program's handler that ends with kill(getpid(), ...) may hit any thread. The report should come
 * from the thread that ran the handler, which knows the first signal. Signal-safe. */
#ifndef CRASH_LAST_HANDLER_H
#define CRASH_LAST_HANDLER_H

#include "crash/incident.h"

/* The calling thread is about to run a handler of the program's. */
void last_handler_note(void);

/* If the incident looks like such a kill, sends the signal to that thread, and gives it two seconds
 * to report. */
void last_handler_pass_kill(const struct incident *incident);

#endif
