/* Stops other processes' threads for a moment. They are seized, and so get no signal, and a system
 * call that the stop hits is repaired (tracee.h). They go on even if this process is killed. */
#ifndef INSPECT_TRACER_H
#define INSPECT_TRACER_H

#include "inspect/subject.h"

/* Runs `work` with all signals blocked, and then lets all threads go on. tracer_ask, tracer_await
 * and tracer_release are for that work. */
fw_status tracer_run(fw_status (*work)(void *context, fw_error *error), void *context,
                     fw_error *error);

/* Ask only a thread that is running, or whose call resumes exactly (system_call.h): the repair of
 * any other wait starts its timeout again. Returns 0 or an errno value, which is EBUSY if this
 * command or another has the thread for the moment. */
int tracer_ask(uint32_t tid);

/* Whether the tracer that /proc names for a thread is that of a command like this one. */
bool tracer_is_ours(uint32_t tracer);

struct stop {
    uint32_t tid;
    bool has_ended;
    struct thread_state state; /* unless it has ended */
};

/* False if no thread has stopped or ended by that time of CLOCK_MONOTONIC, or none is asked to. */
bool tracer_await(uint64_t deadline, struct stop *stop);

void tracer_release(uint32_t tid);

/* For a stopped thread that the calling thread itself traces. False if it has been killed. */
bool tracer_read(const struct arch *arch, uint32_t tid, struct thread_state *state);

#endif
