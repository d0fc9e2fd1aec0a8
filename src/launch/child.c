/* A signal to this process alone is passed on. One to the whole process group, as Ctrl-C is, has
 * reached the child already. The kernel does not say which it was, so an idle process in the group,
 * the witness, is asked whether it got the signal too. */
#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"

/* The members of a group are signalled one after another. */
enum { WITNESS_PATIENCE = 20000000 };

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static _Noreturn void be_witness(int socket)
{
    prctl(PR_SET_NAME, "fw-witness");
    dup2(socket, 0);
    closefrom(1);
    for (int number; read(0, &number, sizeof number) == sizeof number;) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, number);
        struct timespec patience = timespec_of(WITNESS_PATIENCE);
        bool has_seen = sigtimedwait(&set, NULL, &patience) == number;
        send(0, &has_seen, sizeof has_seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

static fw_status start_witness(struct child *child, fw_error *error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return FAIL_ERRNO(error, "making a socket pair");
    child->witness = fork();
    if (child->witness == 0) {
        close(sockets[0]);
        be_witness(sockets[1]);
    }
    close(sockets[1]);
    child->witness_socket = sockets[0];
    return child->witness > 0 ? FW_OK : FAIL_ERRNO(error, "starting a process");
}

static bool was_sent_to_group(const struct child *child, int number)
{
    bool has_seen = false;
    return send(child->witness_socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           read(child->witness_socket, &has_seen, sizeof has_seen) > 0 && has_seen;
}

/* Not posix_spawn, which leaves libc's two reserved signals ignored and cannot run a script that
 * has no #! line. */
static fw_status run(struct child *child, const char *path, char *const *argv,
                     sighandler_t on_child, fw_error *error)
{
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) != 0)
        return FAIL_ERRNO(error, "making a pipe");
    child->pid = fork();
    int cause = child->pid < 0 ? errno : 0;
    if (child->pid == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
        execvp(path, argv);
        cause = errno;
        _exit(write(failure[1], &cause, sizeof cause) > 0 ? 126 : 127);
    }
    close(failure[1]);
    if (child->pid > 0 && read(failure[0], &cause, sizeof cause) > 0)
        waitpid(child->pid, NULL, 0);
    close(failure[0]);
    errno = cause;
    if (cause == ENOENT)
        return FAIL(error, FW_ERROR_SYSTEM, "%s: the dynamic linker that it names is missing",
                    path);
    return cause == 0 ? FW_OK : FAIL_ERRNO(error, "%s: cannot be run", path);
}

fw_status child_start(struct child *child, const char *path, char *const *argv, int extra_signal,
                      fw_error *error)
{
    *child = (struct child){.witness_socket = -1};
    sigemptyset(&child->handled);
    sigaddset(&child->handled, SIGCHLD);
    sigaddset(&child->handled, extra_signal ?: SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&child->handled, passed_on[i]);
    sigprocmask(SIG_BLOCK, &child->handled, &child->original_mask);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL); /* ignoring it would discard the status */

    fw_status status = start_witness(child, error);
    if (status == FW_OK)
        status = run(child, path, argv, on_child, error);
    if (status != FW_OK)
        child_deinit(child);
    return status;
}

bool child_wait(struct child *child, uint64_t nanoseconds)
{
    struct timespec timeout = timespec_of(nanoseconds);
    int number = sigtimedwait(&child->handled, NULL, &timeout);
    if (number == SIGCHLD)
        return wait4(child->pid, &child->wait_status, WNOHANG, &child->usage) == child->pid;
    if (number > 0 && !(was_sent_to_group(child, number) && getpgid(child->pid) == getpgrp()))
        kill(child->pid, number);
    return false;
}

void child_deinit(struct child *child)
{
    if (child->witness_socket >= 0)
        close(child->witness_socket);
    if (child->witness > 0) {
        kill(child->witness, SIGKILL);
        waitpid(child->witness, NULL, 0);
    }
    while (sigtimedwait(&child->handled, NULL, &(struct timespec){0}) > 0) {
    }
    sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
}

struct child_outcome child_outcome_of(const struct child *child)
{
    int number = WIFSIGNALED(child->wait_status) ? WTERMSIG(child->wait_status) : 0;
    return (struct child_outcome){number ? 128 + number : WEXITSTATUS(child->wait_status), number};
}
