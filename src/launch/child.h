/* A child that behaves as if this process were not between it and its parent: it inherits the same
 * signal state, and receives each signal that is meant for it once. */
#ifndef LAUNCH_CHILD_H
#define LAUNCH_CHILD_H

#include <framewright/status.h>
#include <signal.h>
#include <sys/resource.h>

struct child {
    pid_t pid;
    int wait_status;     /* once it has ended */
    struct rusage usage; /* with that of the descendants that it waited for */
    sigset_t handled;
    sigset_t original_mask;
    pid_t witness;
    int witness_socket;
};

struct child_outcome {
    int exit_status; /* as a shell gives it: 128 + the signal, if it was killed */
    int signal;      /* that killed it, or 0 */
};

/* Runs the file at `path` with this process's environment. `extra_signal` is passed on besides the
 * usual ones, unless it is 0. */
fw_status child_start(struct child *child, const char *path, char *const *argv, int extra_signal,
                      fw_error *error);

/* Passes signals on for up to `nanoseconds`. True once the child has ended. */
bool child_wait(struct child *child, uint64_t nanoseconds);

/* Drops the signals that came too late for the child, and lets later ones reach this process. */
void child_deinit(struct child *child);

struct child_outcome child_outcome_of(const struct child *child);

#endif
