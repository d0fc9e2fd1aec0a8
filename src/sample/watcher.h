/* Attaches every thread of this process, where no agent can intercept their creation: a thread of
 * our own lists them again and again. That thread has a table of descriptors to itself, and does
 * there what `record` does for the agent. */
#ifndef SAMPLE_WATCHER_H
#define SAMPLE_WATCHER_H

#include <pthread.h>
#include <semaphore.h>

#include "base/seccomp.h"
#include "sample/sampler.h"

struct watcher {
    const struct ring *ring;
    struct clock_settings settings;
    pthread_t thread;
    sem_t started, stop;
    int listing_error;                   /* of the first scan: an errno value, or 0 */
    const struct needed_call *forbidden; /* by a seccomp filter, so that nothing is sampled */
    bool has_own_descriptors, may_use_perf;
    uint32_t filter_count;
    uint32_t *listed, *known; /* sets of thread ids: of this scan, and of the one before */
    uint32_t highest_tid;
    size_t thread_count;
};

/* The threads that exist now are attached before it returns. */
fw_status watcher_start(struct watcher *watcher, const struct ring *ring,
                        struct clock_settings settings, fw_error *error);

/* Detaches all threads. */
void watcher_stop(struct watcher *watcher);

#endif
