#include "sample/pace.h"

#include "base/compiler.h"
#include "base/kernel.h"

enum { TIME_PER_COST = 5, SAMPLES_PER_CHECK = 4 };

bool pace_begin_sample(struct pace *pace, struct tick *tick)
{
    uint64_t *deferred = &pace->deferred[tick->in_kernel];
    pace->rest -= MIN(pace->rest, tick->weight);
    if (pace->rest > 0) {
        *deferred += tick->weight;
        return false;
    }
    tick->weight += *deferred;
    *deferred = 0;
    if (pace->is_costly)
        pace->began = clock_now(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

/* Elapsed time includes any wait for a processor, so it only raises the suspicion. The CPU clock,
 * which costs more to read, then measures the next sample. */
void pace_end_sample(struct pace *pace, uint64_t now, uint64_t period)
{
    if (pace->is_costly) {
        pace->rest = TIME_PER_COST * (clock_now(CLOCK_THREAD_CPUTIME_ID) - pace->began);
        pace->is_costly = pace->rest > period;
    } else if (pace->samples++ % SAMPLES_PER_CHECK == 0) {
        pace->is_costly = TIME_PER_COST * (clock_now(CLOCK_MONOTONIC) - now) > period;
    }
}
