/* A perf task clock that signals one thread. It takes a descriptor, so it belongs to someone with a
 * table of their own: `record`, or the watcher's thread.
 *
 * If the thread blocks the signal by a raw system call, the signals pile up in the user's queue. So
 * the clock stops after a *window* of signals, which its owner extends as they arrive. */
#ifndef SAMPLE_PERF_CLOCK_H
#define SAMPLE_PERF_CLOCK_H

#include <framewright/profile.h>

#include "base/proc.h"

/* The signals of the watcher's clocks carry this descriptor number, and those of `record` never do.
 * So a program can profile itself under `record`. */
enum { WATCHER_CLOCK_FD = 0 };

struct perf_clock {
    int fd;
    uint32_t granted; /* signals, since it was opened */
};

/* Checks a frequency, where 0 means the default, and that the clock is allowed here. `*window` is 0
 * unless perf clocks are to be used. */
fw_status perf_clock_choose(unsigned frequency, fw_clock clock, uint64_t *period, uint32_t *window,
                            fw_error *error);

/* Opens a stopped clock, which ends at an exec. Returns its descriptor, or a negated errno value.
 * A `tid` of 0 is the calling thread. */
int perf_clock_open(uint32_t tid, uint64_t period);

/* Lets it run until it has sent `total` signals in all. */
void perf_clock_grant(struct perf_clock *clock, uint32_t total);

void perf_clock_set_period(const struct perf_clock *clock, uint64_t period);

/* Whether the thread's user has room for a window of signals, with plenty left for the program. */
bool perf_clock_has_room(const struct proc_status *thread, uint32_t window);

#endif
