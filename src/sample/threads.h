/* The sampled threads, in slots that are reused and never freed. Signal-safe. */
#ifndef SAMPLE_THREADS_H
#define SAMPLE_THREADS_H

#include <stdatomic.h>

#include "sample/pace.h"
#include "sample/perf_clock.h"

struct sampled_thread {
    _Alignas(64) _Atomic uint32_t tid; /* 0 until a handler may use the slot */
    uint32_t index;
    struct thread_clocks clocks;
    struct pace pace;
    uint32_t id;              /* in the stream; 0 until its first sample */
    _Atomic uint32_t samples; /* wraps */
    uint32_t label_version;   /* when it was last described */
    uint64_t description;     /* a hash of what was written then */
    /* The rest is the watcher's. */
    _Atomic uint32_t name[4]; /* the kernel's */
    uint32_t named_at;        /* the number of samples when that was read */
    struct perf_clock perf;
};

/* A zeroed slot, or NULL if there is none. */
struct sampled_thread *thread_slot_take(void);
void thread_slot_release(struct sampled_thread *thread);
void thread_slots_release_all(void);

/* The slots are numbered from 0, and some are free. NULL past the last. */
struct sampled_thread *thread_slot_at(size_t index);

/* The calling thread's slot, or NULL. */
struct sampled_thread *thread_slot_current(void);
void thread_slot_set_current(struct sampled_thread *thread);

#endif
