/* A signal to this process alone is passed on. One to the whole process group, as Ctrl-C is, has
 * reached the child already. */
#include "launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/proc.h"
#include "base/signals.h"
#include "base/threads.h"

enum { START_PATIENCE_MS = 100 };

/* The handler takes one signal in each wait. */
static struct {
    _Atomic uint32_t *bell;
    siginfo_t info;
    volatile sig_atomic_t has_come;
} arrival;

/* Not posix_spawn, which leaves libc's two reserved signals ignored and cannot run a script that
 * has no #! line. */
static _Noreturn void be_child(const struct child *child, int socket, const char *path,
                               char *const *argv, char *const *environment)
{
    int cause = 0;
    if (read(socket, &cause, sizeof cause) != sizeof cause)
        _exit(127);
    sigaction(SIGCHLD, &child->original_actions[SIGCHLD], NULL);
    sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
    execvpe(path, argv, environment);
    cause = errno;
    _exit(write(socket, &cause, sizeof cause) > 0 ? 126 : 127);
}

static void take_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    arrival.info = *info;
    arrival.has_come = true;
    atomic_fetch_add(arrival.bell, 1);
    *signals_of(&((ucontext_t *)context)->uc_sigmask) = ~SIGNAL_BIT(32) & ~SIGNAL_BIT(33);
}

static void catch_signal(int number)
{
    struct sigaction action = {.sa_sigaction = take_signal, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

fw_status child_create(struct child *child, const char *path, char *const *argv,
                       char *const *environment, _Atomic uint32_t *bell, fw_error *error)
{
    *child = (struct child){.start_socket = -1};
    arrival.bell = bell;
    child->original_mask = thread_block_signals();
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &child->original_actions[number]);
    signal(SIGCHLD, SIG_DFL); /* ignoring it would discard the status */
    TRY(witness_start(&child->witness, error));

    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return FAIL_ERRNO(error, "making a socket pair");
    child->pid = fork();
    if (child->pid == 0) {
        close(sockets[0]);
        be_child(child, sockets[1], path, argv, environment);
    }
    fw_status status = child->pid > 0 ? FW_OK : FAIL_ERRNO(error, "starting a process");
    close(sockets[1]);
    child->start_socket = sockets[0];
    for (int number = 1; number < NSIG; number++)
        catch_signal(number);
    return status;
}

/* Closing any descriptor of a file would drop this process's own lock on it. */
static bool is_for_child_alone(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_GETFD) == 0 &&
           (fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK || lock.l_pid != getpid());
}

/* If the child closes a pipe or a locked file that it has inherited, that must take effect. */
static void close_inherited_descriptors(void)
{
    struct proc_file folder;
    proc_open(&folder, "/proc/self/fd");
    for (int fd; (fd = (int)proc_next_thread(&folder));) {
        if (fd > STDERR_FILENO && is_for_child_alone(fd))
            close(fd);
    }
    proc_close(&folder);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; null >= 0 && fd < STDERR_FILENO; fd++) {
        if (is_for_child_alone(fd))
            dup2(null, fd);
    }
    if (null >= 0)
        close(null);
}

fw_status child_release(struct child *child, const char *path, fw_error *error)
{
    int cause = 0;
    close_inherited_descriptors();
    if (send(child->start_socket, &cause, sizeof cause, MSG_NOSIGNAL) < 0)
        return FW_OK; /* it has been killed, which child_wait will learn */
    /* A signal may stop a traced child before its exec, and only we can let it go on. */
    while (poll(&(struct pollfd){child->start_socket, POLLIN, 0}, 1, START_PATIENCE_MS) == 0)
        child_wait(child, atomic_load(arrival.bell), 0);
    if (read(child->start_socket, &cause, sizeof cause) <= 0)
        return FW_OK;
    kill(child->pid, SIGKILL);
    while (!child->has_ended)
        child_wait(child, atomic_load(arrival.bell), NS_PER_MS);
    errno = cause;
    if (cause == ENOENT && access(path, F_OK) == 0)
        return FAIL(error, FW_ERROR_SYSTEM, "%s: the dynamic linker that it names is missing",
                    path);
    return FAIL_ERRNO(error, "%s: cannot be run", path);
}

static void collect_changes(struct child *child)
{
    int status;
    struct rusage usage;
    for (pid_t tid;
         (tid = wait4(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL, &usage)) > 0;) {
        bool is_stopped =
            child->on_stop ? child->on_stop(child->context, tid, status) : WIFSTOPPED(status);
        if (tid != child->pid)
            continue;
        child->stop_signal = is_stopped ? WSTOPSIG(status) : 0;
        child->has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        child->wait_status = status;
        child->usage = usage;
    }
}

/* The rest come of what this process or its witness has done. */
static bool is_meant_for_child(const struct child *child, const siginfo_t *info)
{
    if (info->si_code <= 0)
        return info->si_code == SI_TIMER ||
               (info->si_pid != getpid() && info->si_pid != child->witness.pid);
    return info->si_signo != SIGCHLD && info->si_signo != SIGXCPU;
}

/* A parent that starts an X server with SIGUSR1 ignored asks for that signal once it is ready. */
static bool is_meant_for_parent(const struct child *child, const siginfo_t *info)
{
    return info->si_code == SI_USER && info->si_pid == child->pid &&
           child->original_actions[info->si_signo].sa_handler == SIG_IGN;
}

static void pass_on(struct child *child, const siginfo_t *info)
{
    int number = info->si_signo;
    child->is_interrupted |= number == SIGINT && info->si_code == SI_KERNEL;
    bool is_for_group = witness_has_seen(&child->witness, number);
    if (!is_for_group && is_meant_for_parent(child, info))
        kill(getppid(), number);
    else if (child->has_ended || (is_for_group && getpgid(child->pid) == getpgrp()))
        return;
    else if (info->si_code == SI_QUEUE)
        sigqueue(child->pid, number, info->si_value);
    else
        kill(child->pid, number);
}

/* A shell waits for this process, and must see it stop if its job has. Stopping would drop a
 * SIGCONT that is still to be passed on. */
static void stop_too(struct child *child)
{
    int number = child->stop_signal;
    sigset_t set;
    child->stop_signal = 0;
    if (sigpending(&set) != 0 || sigismember(&set, SIGCONT))
        return;
    sigemptyset(&set);
    sigaddset(&set, number);
    witness_watch_stopped(&child->witness, child->pid);
    signal(number, SIG_DFL);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    catch_signal(number);
    witness_watch_stopped(&child->witness, 0);
}

void child_wait(struct child *child, uint32_t rings, uint64_t nanoseconds)
{
    sigset_t none;
    sigemptyset(&none);
    arrival.has_come = false;
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    kernel_wait_shared(arrival.bell, rings, nanoseconds);
    thread_block_signals();
    if (!arrival.has_come)
        return;
    if (arrival.info.si_signo == SIGCHLD)
        collect_changes(child);
    if (is_meant_for_child(child, &arrival.info))
        pass_on(child, &arrival.info);
    if (child->stop_signal != 0)
        stop_too(child);
}

void child_deinit(struct child *child)
{
    if (child->start_socket >= 0)
        close(child->start_socket);
    witness_stop(&child->witness);
    sigset_t all;
    sigfillset(&all);
    for (siginfo_t info; sigtimedwait(&all, &info, &(struct timespec){0}) > 0;)
        child->is_interrupted |= info.si_signo == SIGINT && info.si_code == SI_KERNEL;
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &child->original_actions[number], NULL);
    signal(SIGPIPE, SIG_IGN); /* the results are written whatever happens to a reader */
    signal(SIGXFSZ, SIG_IGN);
    pthread_sigmask(SIG_SETMASK, &child->original_mask, NULL);
}

struct child_outcome child_outcome_of(const struct child *child)
{
    int number = WIFSIGNALED(child->wait_status) ? WTERMSIG(child->wait_status) : 0;
    return (struct child_outcome){number ? 128 + number : WEXITSTATUS(child->wait_status), number,
                                  number == SIGINT && child->is_interrupted};
}

int child_outcome_adopt(struct child_outcome outcome)
{
    if (outcome.is_interrupted) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    return outcome.exit_status;
}
