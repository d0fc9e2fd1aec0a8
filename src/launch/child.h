/* A child that behaves as if this process were not between it and its parent: it inherits the same
 * signal state, and receives each signal that is meant for it once. */
#ifndef LAUNCH_CHILD_H
#define LAUNCH_CHILD_H

#include <framewright/status.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "launch/witness.h"

/* For a process that traces. It is told of each stop, and of the end of each thread, and returns
 * whether that is a stop by job control. */
typedef bool stop_handler(void *context, pid_t tid, int wait_status);

struct child {
    pid_t pid;
    bool has_ended;
    bool is_interrupted;   /* from the terminal, as by Ctrl-C */
    int wait_status;       /* once it has ended */
    struct rusage usage;   /* with that of the descendants that it waited for */
    int stop_signal;       /* by which it has stopped, until this process has stopped too; or 0 */
    stop_handler *on_stop; /* may be NULL */
    void *context;
    sigset_t original_mask;
    struct sigaction original_actions[NSIG];
    struct witness witness;
    int start_socket;
};

struct child_outcome {
    int exit_status;     /* as a shell gives it: 128 + the signal, if it was killed */
    int signal;          /* that killed it, or 0 */
    bool is_interrupted; /* that signal was the terminal's SIGINT */
};

/* Makes the process, which runs the file at `path` only after child_release. Each signal to this
 * process rings the futex `bell`. It needs child_deinit either way. */
fw_status child_create(struct child *child, const char *path, char *const *argv,
                       char *const *environment, _Atomic uint32_t *bell, fw_error *error);
fw_status child_release(struct child *child, const char *path, fw_error *error);

/* Sleeps while the bell is at `rings`, for up to `nanoseconds`, and passes a signal on. */
void child_wait(struct child *child, uint32_t rings, uint64_t nanoseconds);

/* Drops the signals that came too late for the child, and lets later ones reach this process. */
void child_deinit(struct child *child);

struct child_outcome child_outcome_of(const struct child *child);

/* The status to exit with. After Ctrl-C it dies by SIGINT instead, as the child did: a shell ends
 * its loop only then, and shows the same status. */
int child_outcome_adopt(struct child_outcome outcome);

#endif
