#include "inspect/tracer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/kernel.h"
#include "base/threads.h"

struct job {
    fw_status (*work)(void *context, fw_error *error);
    void *context;
    fw_error *error;
    fw_status status;
};

/* What has been collected, and not yet awaited. */
static struct {
    VECTOR(struct stop) stops;
    size_t held; /* threads */
} early;

static void *run_job(void *argument)
{
    struct job *job = argument;
    job->status = job->work(job->context, job->error);
    vector_deinit(&early.stops);
    memset(&early, 0, sizeof early);
    return NULL;
}

/* Returns what waitpid does. */
static pid_t collect(struct stop *stop)
{
    enum { EVENT_SHIFT = 16 };
    int status;
    pid_t tid = waitpid(-1, &status, __WALL | __WNOTHREAD | WNOHANG);
    if (tid > 0)
        *stop =
            (struct stop){(uint32_t)tid, !WIFSTOPPED(status),
                          WIFSTOPPED(status) && status >> EVENT_SHIFT == 0 ? WSTOPSIG(status) : 0};
    return tid;
}

/* A seize waits for an exec, and that for us to collect the threads that it has ended. */
static void collect_early(int number)
{
    (void)number;
    int saved = errno;
    while (early.stops.count < early.stops.capacity &&
           collect(&early.stops.items[early.stops.count]) > 0)
        early.stops.count++;
    errno = saved;
}

fw_status tracer_run(fw_status (*work)(void *context, fw_error *error), void *context,
                     fw_error *error)
{
    struct job job = {work, context, error, FW_OK};
    pthread_t thread;
    sigset_t before = thread_block_signals();
    sighandler_t on_child = signal(SIGCHLD, collect_early);
    int result = pthread_create(&thread, NULL, run_job, &job);
    if (result == 0)
        pthread_join(thread, NULL);
    signal(SIGCHLD, on_child);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result == 0 ? job.status
                       : FAIL(error, FW_ERROR_SYSTEM, "no memory or no permission for a thread: %s",
                              strerror(result));
}

static sigset_t child_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

int tracer_ask(uint32_t tid)
{
    sigset_t child = child_signal();
    if (!vector_reserve(&early.stops, 2 * (early.held + 1))) /* each may stop, and then end */
        return ENOMEM;
    pthread_sigmask(SIG_UNBLOCK, &child, NULL);
    int number = ptrace(PTRACE_SEIZE, (pid_t)tid, NULL, NULL) == 0 ? 0 : errno;
    pthread_sigmask(SIG_BLOCK, &child, NULL);
    if (number == 0) {
        early.held++;
        ptrace(PTRACE_INTERRUPT, (pid_t)tid, NULL, NULL);
    }
    return number;
}

bool tracer_await(uint64_t deadline, struct stop *stop)
{
    if (early.stops.count > 0) {
        *stop = early.stops.items[0];
        vector_splice(&early.stops, 0, 1, 0);
        return true;
    }
    sigset_t child = child_signal();
    pid_t tid;
    for (uint64_t now; (tid = collect(stop)) == 0 && (now = clock_now(CLOCK_MONOTONIC)) < deadline;)
        sigtimedwait(&child, NULL, (struct timespec[]){timespec_of(deadline - now)});
    return tid > 0;
}

static size_t read_set(uint32_t tid, unsigned type, void *buffer, size_t size)
{
    struct iovec part = {buffer, size};
    return ptrace(PTRACE_GETREGSET, (pid_t)tid, pointer_at(type), &part) == 0 ? part.iov_len : 0;
}

bool tracer_read(const struct arch *arch, uint32_t tid, struct thread_state *state)
{
    uint64_t words[2 * FW_REGISTER_COUNT];
    *state = (struct thread_state){.identity.tid = tid};
    if (arch->kernel_registers->thread_pointer == 0)
        read_set(tid, NT_ARM_TLS, &state->identity.pointer, arch->address_size);
    return thread_take_registers(
        arch,
        (struct bytes){(const uint8_t *)words, read_set(tid, NT_PRSTATUS, words, sizeof words)},
        state);
}

void tracer_release(struct stop stop)
{
    early.held -= early.held > 0;
    if (!stop.has_ended)
        ptrace(PTRACE_DETACH, (pid_t)stop.tid, NULL, pointer_at((uint64_t)stop.signal));
}
