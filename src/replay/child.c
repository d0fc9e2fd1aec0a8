/* The processes that repeat a compilation or a run. */
#include "replay/child.h"

#include <errno.h>
#include <fcntl.h>
#include <framewright/replay.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"

enum { RERUN_SECONDS = 60, LONGEST_NAP = 10 * NS_PER_MS };

bool child_await(pid_t child, unsigned seconds, int *status)
{
    uint64_t deadline = clock_now(CLOCK_MONOTONIC) + (uint64_t)seconds * NS_PER_SECOND;
    *status = -1;
    for (long nap = LONGEST_NAP / 64; waitpid(child, status, WNOHANG) == 0;
         nap = MIN(2 * nap, LONGEST_NAP)) {
        if (clock_now(CLOCK_MONOTONIC) > deadline) {
            kill(child, SIGKILL);
            while (waitpid(child, status, 0) < 0 && errno == EINTR) {
            }
            return false;
        }
        nanosleep(&(struct timespec){0, nap}, NULL);
    }
    return true;
}

static int spawn(const char *const *command, int log, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int result = posix_spawn_file_actions_init(&actions);
    if (result != 0)
        return result;
    result = posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
    result = result ?: posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    result =
        result
            ?: posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    result =
        result ?: posix_spawn(child, *command, &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

fw_status fw_replay_rerun(const char *const *command, const char *log, fw_error *error)
{
    int fd = open(log, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL_ERRNO(error, "cannot write %s", log);
    pid_t child;
    int status;
    fw_status result = FW_OK;
    if ((errno = spawn(command, fd, &child)) != 0) {
        result = FAIL_ERRNO(error, "cannot run %s", *command);
        unlink(log);
    } else if (!child_await(child, RERUN_SECONDS, &status)) {
        dprintf(fd, "\nThe rerun was stopped after %d seconds.\n", RERUN_SECONDS);
    } else if (status == -1) {
        dprintf(fd, "\nThe rerun has ended.\n");
    } else {
        dprintf(fd, "\nThe rerun has ended with %s %d.\n", WIFEXITED(status) ? "status" : "signal",
                WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    }
    close(fd);
    return result;
}
