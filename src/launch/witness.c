#include "launch/witness.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/proc.h"
#include "base/signals.h"

enum { PATIENCE = 20 * NS_PER_MS, LOOK_INTERVAL_MS = 20 };

/* A service manager sends these to the members of a service one after another. The kernel's signal
 * to a group reaches the witness first, since that is the younger process. */
#define ENDING_SIGNALS (SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGQUIT))

/* Either may be 0. */
struct question {
    int number;
    pid_t stopped;
};

static void answer(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    struct timespec patience = timespec_of(ENDING_SIGNALS & SIGNAL_BIT(number) ? PATIENCE : 0);
    bool has_seen = sigtimedwait(&set, NULL, &patience) == number;
    send(0, &has_seen, sizeof has_seen, MSG_NOSIGNAL);
}

/* Another question shows that the supervisor runs. It may not have stopped yet when the other
 * process goes on, so the signal is repeated until it asks one. */
static void watch(pid_t stopped)
{
    while (poll(&(struct pollfd){0, POLLIN, 0}, 1, LOOK_INTERVAL_MS) == 0) {
        struct proc_status status;
        proc_read_status((uint32_t)stopped, 0, &status);
        if (status.state != 'T' && status.state != 't')
            kill(getppid(), SIGCONT);
    }
}

static _Noreturn void be_witness(int socket)
{
    prctl(PR_SET_NAME, "fw-witness");
    dup2(socket, 0);
    closefrom(1);
    for (struct question question; read(0, &question, sizeof question) == sizeof question;) {
        if (question.number != 0)
            answer(question.number);
        if (question.stopped != 0)
            watch(question.stopped);
    }
    _exit(0);
}

fw_status witness_start(struct witness *witness, fw_error *error)
{
    int sockets[2];
    *witness = (struct witness){.socket = -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return FAIL_ERRNO(error, "making a socket pair");
    witness->pid = fork();
    if (witness->pid == 0) {
        close(sockets[0]);
        be_witness(sockets[1]);
    }
    close(sockets[1]);
    witness->socket = sockets[0];
    struct timeval patience = {.tv_sec = 1}; /* it may have been stopped */
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return witness->pid > 0 ? FW_OK : FAIL_ERRNO(error, "starting a process");
}

void witness_stop(struct witness *witness)
{
    if (witness->socket >= 0)
        close(witness->socket);
    if (witness->pid > 0) {
        kill(witness->pid, SIGKILL);
        waitpid(witness->pid, NULL, 0);
    }
}

static bool ask(const struct witness *witness, struct question question)
{
    return send(witness->socket, &question, sizeof question, MSG_NOSIGNAL) > 0;
}

bool witness_has_seen(const struct witness *witness, int number)
{
    bool has_seen = false;
    return ask(witness, (struct question){.number = number}) &&
           read(witness->socket, &has_seen, sizeof has_seen) > 0 && has_seen;
}

void witness_watch_stopped(const struct witness *witness, pid_t stopped)
{
    ask(witness, (struct question){.stopped = stopped});
}
