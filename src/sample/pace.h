/* Keeps sampling to a fifth of a thread's time. A walk of thousands of frames, or through code
 * without tables, can take longer than a period, and then the thread would never run again.
 * Signal-safe. */
#ifndef SAMPLE_PACE_H
#define SAMPLE_PACE_H

#include "sample/clocks.h"

/* All zeroes at first. */
struct pace {
    uint64_t rest;        /* the CPU time that must pass before the next sample */
    uint64_t deferred[2]; /* the weight of skipped ticks, in user code and in the kernel */
    uint64_t began;       /* on the thread's CPU clock, if `is_costly` */
    uint32_t samples;     /* wraps */
    bool is_costly;       /* whether the last sample seemed so */
};

/* Whether to take a sample for this tick. If so it gains the weight of those that were skipped,
 * and pace_end_sample must follow. */
bool pace_begin_sample(struct pace *pace, struct tick *tick);

/* `now` was read from CLOCK_MONOTONIC before the sample. */
void pace_end_sample(struct pace *pace, uint64_t now, uint64_t period);

#endif
