/* An idle process beside a supervisor, in its process group. It tells the supervisor two things
 * that the kernel does not. The supervisor must have all signals blocked when it starts one. */
#ifndef LAUNCH_WITNESS_H
#define LAUNCH_WITNESS_H

#include <framewright/status.h>
#include <sys/types.h>

struct witness {
    pid_t pid;
    int socket;
};

/* It needs witness_stop either way. */
fw_status witness_start(struct witness *witness, fw_error *error);
void witness_stop(struct witness *witness);

/* Whether a signal that the supervisor has got was sent to the whole group, as Ctrl-C is. */
bool witness_has_seen(const struct witness *witness, int number);

/* The supervisor is about to stop. The witness sends it SIGCONT once that process runs again,
 * until this is called with 0. */
void witness_watch_stopped(const struct witness *witness, pid_t stopped);

#endif
