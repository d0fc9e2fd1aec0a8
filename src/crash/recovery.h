/* Claims and protected calls, as the signal handler sees them. Signal-safe. */
#ifndef CRASH_RECOVERY_H
#define CRASH_RECOVERY_H

#include "crash/incident.h"

struct protection;

enum recovery_reach {
    REACH_ALL,
    REACH_HANDLER,       /* the fault is in a signal's handler, and must not leave that */
    REACH_FAULT_HANDLER, /* the same, and no claim is asked again */
};

/* Asks them in turn. With FW_FAULT_RETURN, `*call` is the one to return from. */
fw_verdict recovery_offer(struct incident *incident, enum recovery_reach reach,
                          struct protection **call);

/* Leaves the signal handler. */
_Noreturn void recovery_return(struct protection *call, const struct incident *incident);

#endif
