/* Stops other processes' threads for a moment. They are seized, and so get no signal, and the
 * kernel lets them go on if we die. */
#ifndef INSPECT_TRACER_H
#define INSPECT_TRACER_H

#include "inspect/subject.h"

/* Runs `work` on a thread of its own, with all signals blocked. The rest is for that thread. Only
 * its end frees a thread that was asked and never stopped. */
fw_status tracer_run(fw_status (*work)(void *context, fw_error *error), void *context,
                     fw_error *error);

/* Returns 0, or an errno value. */
int tracer_ask(uint32_t tid);

struct stop {
    uint32_t tid;
    bool has_ended;
    int signal; /* that it was about to get, or 0 */
};

/* False if no thread has stopped or ended by that time of CLOCK_MONOTONIC. */
bool tracer_await(uint64_t deadline, struct stop *stop);

/* False if it has been killed. */
bool tracer_read(const struct arch *arch, uint32_t tid, struct thread_state *state);

void tracer_release(struct stop stop);

#endif
