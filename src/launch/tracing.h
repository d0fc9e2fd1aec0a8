/* Watches programs for crashes from outside, by ptrace, where the agent cannot enter them. It is
 * for one thread, which passes on all that `wait` tells it. */
#ifndef LAUNCH_TRACING_H
#define LAUNCH_TRACING_H

#include "capture/signal_facts.h"
#include "inspect/process.h"

/* A fatal signal that a thread has got. */
struct traced_signal {
    uint32_t pid;
    struct thread_state thread;
    struct signal_facts facts;
};

/* All zeroes, but for the first four fields, is an empty one. */
struct tracing {
    fw_crash_options options;
    void (*on_report)(void *context, const struct process *process, struct bytes raw);
    void (*on_note)(void *context, const char *text);
    void *context;
    VECTOR(struct traced_signal) handled; /* for each process, the last that a handler was given */
    VECTOR(uint32_t) reported;            /* processes that have their crash report */
    VECTOR(uint32_t) leaving;             /* threads to let go at their next stop */
};

void tracing_deinit(struct tracing *tracing);

/* Follows the thread, and all threads and processes that it makes. Returns NULL, or why it cannot.
 */
const char *tracing_attach(struct tracing *tracing, uint32_t tid);

/* Stops following that one thread. */
void tracing_release(struct tracing *tracing, uint32_t tid);

/* As a stop_handler. */
bool tracing_take_status(struct tracing *tracing, uint32_t tid, int status);

#endif
