/* A fatal signal that has reached a thread. Signal-safe. */
#ifndef CRASH_INCIDENT_H
#define CRASH_INCIDENT_H

#include "base/signals.h"
#include "capture/signal_facts.h"
#include "unwind/logical.h"

struct incident {
    fw_fault fault; /* first, so that it leads to the rest */
    struct signal_facts facts;
    const char *message; /* what libc said before it aborted, or NULL */
};

void incident_init(struct incident *incident, const siginfo_t *info, void *ucontext);

/* The thread's own instruction raised it, so it cannot be ignored or put off. */
static inline bool incident_is_fault(const struct incident *incident)
{
    return incident->facts.code > 0;
}

/* A fault, or raised in this process for this thread. */
static inline bool incident_is_own(const struct incident *incident)
{
    return incident_is_fault(incident) ||
           (incident->facts.code == SI_TKILL && incident->facts.sender == kernel_pid());
}

/* abort() kills the process even if the handler returns. */
bool incident_is_abort(const struct incident *incident);

/* Whether the code of a context, or the caller if that is NULL, runs inside a signal handler whose
 * frame starts within `reach` above the address. It walks the stack. */
bool signal_frame_lies_above(const void *ucontext, uint64_t address, uint64_t reach);

uint64_t context_sp(const void *ucontext);
struct thread_identity own_identity(void);
void thread_state_of_context(struct thread_identity identity, const void *ucontext,
                             struct thread_state *thread);

#endif
