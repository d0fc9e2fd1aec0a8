/* What all of these benchmarks share. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_FRAMES = 256 };

typedef int walker(void **pcs, int max);

static inline uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Timed in place of a walk, it gives the cost of reading the clock. */
static inline int no_walk(void **pcs, int max)
{
    (void)pcs;
    (void)max;
    return 0;
}

/* The first frame is left out: the two walks may be called from different places. */
static inline void require_same_frames(void **ours, int our_count, void **peer, int peer_count)
{
    if (our_count > 1 && our_count == peer_count &&
        memcmp(ours + 1, peer + 1, (size_t)(our_count - 1) * sizeof *ours) == 0)
        return;
    fprintf(stderr, "the walks differ: %d frames against the peer's %d\n", our_count, peer_count);
    _Exit(1);
}

#endif
