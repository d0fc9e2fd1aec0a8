/* Attaches every thread of this process, where no agent can intercept their creation: a thread of
 * our own lists them again and again. */
#ifndef SAMPLE_WATCHER_H
#define SAMPLE_WATCHER_H

#include <pthread.h>
#include <semaphore.h>

#include "base/vector.h"
#include "sample/sampler.h"

struct watched {
    uint32_t tid;
    struct sampled_thread *thread; /* NULL if it could not be attached */
};

typedef VECTOR(struct watched) watched_list;

struct watcher {
    pthread_t thread;
    uint32_t own_tid;
    sem_t stop;
    watched_list threads; /* sorted */
};

/* The threads that exist now are attached before it returns. */
fw_status watcher_start(struct watcher *watcher, fw_error *error);

/* Detaches all threads. */
void watcher_stop(struct watcher *watcher);

#endif
