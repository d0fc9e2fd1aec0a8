/* The raw report on a process whose threads the calling thread traces. */
#ifndef LAUNCH_TRACED_REPORT_H
#define LAUNCH_TRACED_REPORT_H

#include <signal.h>

#include "launch/tracing.h"

/* For a thread that is stopped as it gets the signal. False if it has been killed. */
bool traced_signal_read(uint32_t pid, uint32_t tid, const siginfo_t *info,
                        struct traced_signal *signal);

/* Stops the other threads, whose stops the caller will get from `wait`, and hands the report to
 * `on_report`. Unless it is of a crash, the signal has only asked for it. */
void traced_report_write(const struct tracing *tracing, const struct traced_signal *signal,
                         bool is_crash);

/* A word of its memory, or 0. */
uint64_t traced_word(uint32_t tid, uint64_t address);

#endif
