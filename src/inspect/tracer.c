#include "inspect/tracer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/kernel.h"

struct job {
    fw_status (*work)(void *context, fw_error *error);
    void *context;
    fw_error *error;
    fw_status status;
};

static void *run_job(void *argument)
{
    struct job *job = argument;
    job->status = job->work(job->context, job->error);
    return NULL;
}

fw_status tracer_run(fw_status (*work)(void *context, fw_error *error), void *context,
                     fw_error *error)
{
    struct job job = {work, context, error, FW_OK};
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    signal(SIGCHLD, SIG_DFL); /* stops are not announced to one who ignores it */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = pthread_create(&thread, NULL, run_job, &job);
    if (result == 0)
        pthread_join(thread, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result == 0 ? job.status
                       : FAIL(error, FW_ERROR_SYSTEM, "starting a thread: %s", strerror(result));
}

int tracer_ask(uint32_t tid)
{
    if (ptrace(PTRACE_SEIZE, (pid_t)tid, NULL, NULL) != 0)
        return errno;
    ptrace(PTRACE_INTERRUPT, (pid_t)tid, NULL, NULL);
    return 0;
}

bool tracer_await(uint64_t deadline, struct stop *stop)
{
    enum { EVENT_SHIFT = 16 };
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    int status;
    pid_t tid;
    while ((tid = waitpid(-1, &status, __WALL | __WNOTHREAD | WNOHANG)) == 0) {
        uint64_t now = clock_now(CLOCK_MONOTONIC);
        if (now >= deadline)
            break;
        sigtimedwait(&child, NULL, (struct timespec[]){timespec_of(deadline - now)});
    }
    if (tid > 0)
        *stop =
            (struct stop){(uint32_t)tid, !WIFSTOPPED(status),
                          WIFSTOPPED(status) && status >> EVENT_SHIFT == 0 ? WSTOPSIG(status) : 0};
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
    if (!stop.has_ended)
        ptrace(PTRACE_DETACH, (pid_t)stop.tid, NULL, pointer_at((uint64_t)stop.signal));
}
