/* The perf clocks that `record` holds for the threads of its command. */
#ifndef LAUNCH_HELD_CLOCKS_H
#define LAUNCH_HELD_CLOCKS_H

#include "base/vector.h"
#include "launch/peers.h"
#include "sample/perf_clock.h"

struct held_clock {
    uint32_t tid, pid;
    struct perf_clock clock;
};

/* All zeroes, but for the first two fields, is an empty one. */
struct held_clocks {
    uint64_t period;
    uint32_t window;
    VECTOR(struct held_clock) clocks; /* sorted */
    size_t count_at_sweep;
    uint64_t random;
};

void held_clocks_deinit(struct held_clocks *held);

/* Answers a REQUEST_CLOCK. A thread that gets no clock falls back on its timer. */
void held_clocks_supply(struct held_clocks *held, struct peer peer, uint32_t received);

/* Closes those of a process, so that it gets no more signals, and those of threads that have ended.
 */
void held_clocks_drop(struct held_clocks *held, uint32_t pid);

#endif
