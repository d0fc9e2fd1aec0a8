/* The handles behind <framewright/deopt.h>. */
#ifndef DEOPT_RUNTIME_H
#define DEOPT_RUNTIME_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/list.h"
#include "deopt/encoding.h"
#include "deopt/home_stack.h"

struct fw_deopt {
    fw_jit *jit;
    fw_deopt_options options;
    size_t named_reasons;
    _Atomic uint64_t counts[FW_REASON_COUNT];

    struct list link; /* among the process's runtimes; see forks.c */

    pthread_mutex_t lock;   /* of the rest, and of what says so in the other structs */
    pthread_cond_t changed; /* a thread has parked, left or resumed, or a collection has ended */
    struct list threads, areas;
    struct list valid, invalid; /* units; the second are in the order of their epochs */
    size_t invalid_count;
    uint64_t epoch; /* the number of invalidations */
    uint64_t scans;
    fw_deopt_thread *collecting; /* the one that stops the others, or NULL */
    size_t waiting_count;        /* of threads that want to go on */
};

struct fw_unit {
    fw_deopt *deopt; /* first in every version: another copy of the library may meet this */
    void *context;
    fw_code *code;
    fw_object *object; /* or NULL; it owns the code */
    char *name;        /* only a kernel has one */
    uint64_t base;     /* of the states' offsets */
    struct state_table table;
    _Atomic uint64_t *counts;
    atomic_bool is_invalid;

    /* With the lock. */
    struct list link;
    uint64_t epoch;
    size_t holder_count; /* of threads and areas */
    uint64_t last_scan;
    size_t index_in_scan;
};

/* An invalid unit of which a thread has an activation. */
struct hold {
    fw_unit *unit;
    uint64_t cfa;    /* of the outermost */
    bool needs_poll; /* one is in a call that does not make it leave */
};

typedef VECTOR(struct hold) hold_vector;

/* The frames that a thread has rebuilt. Another thread may use it while this one is parked. */
struct storage {
    struct list running; /* those whose callbacks are, the innermost first */
    struct list kept;
    struct rebuilt *spare;
    size_t used;
};

enum thread_flags {
    THREAD_IS_PARKED = 1 << 0,
    THREAD_IS_WANTED = 1 << 1, /* it parks and unparks only with the lock */
};

struct fw_deopt_thread {
    fw_deopt *deopt;
    fw_deopt_thread *next_own; /* the same thread, as it is attached to another runtime */
    fw_deopt_thread_options options;
    atomic_uint flags;
    atomic_bool needs_scan;
    struct machine *parked_at;
    struct storage storage;
    struct home_stack home;
    /* Compiled code has been seen on another stack, where it may now be suspended. */
    bool has_run_on_fiber;
    unsigned polls_to_scan; /* while the poll word stays set for a hold; otherwise 0 */

    /* With the lock. They change only while the thread is parked. */
    struct list link;
    uint64_t scanned_epoch;
    hold_vector holds;
};

static inline fw_unit *unit_of_function(const struct generated_function *function)
{
    return pointer_at(function->unit);
}

#endif
