#include "crash/bystanders.h"

#include <errno.h>
#include <sys/prctl.h>

#include "arch/native.h"
#include "base/pool.h"
#include "base/proc.h"
#include "crash/guard.h"
#include "crash/turn.h"

enum {
    MAX_LISTINGS = 4,
    PREPARED_BYSTANDERS = 128,
    LOOK_INTERVAL = 20 * NS_PER_MS,
    BLOCKING_PATIENCE = 100 * NS_PER_MS, /* libc blocks all signals for moments */
    PATIENCE = 2000 * NS_PER_MS,
};

static struct {
    struct pool all;
    size_t count;
    size_t last_found;
    _Atomic uint32_t unanswered;
    struct kernel_action displaced;
} threads;

static SIGNAL_SAFE_TLS const struct incident *volatile own_incident;

static struct bystander *thread_at(size_t index)
{
    return pool_at(&threads.all, sizeof(struct bystander), index);
}

/* Room for the usual number is kept ready, since memory may have run out by the crash. */
bool bystanders_prepare(void)
{
    for (size_t i = 1; i <= PREPARED_BYSTANDERS; i *= 2) {
        if (!pool_reach(&threads.all, sizeof(struct bystander), i))
            return false;
    }
    return true;
}

void bystander_set_incident(const struct incident *incident)
{
    own_incident = incident;
}

const struct bystander *bystander_at(size_t index)
{
    return index < threads.count ? thread_at(index) : NULL;
}

static bool change_state(struct bystander *thread, enum bystander_state to)
{
    uint32_t from = ASKED;
    return atomic_compare_exchange_strong(&thread->state, &from, to);
}

static void count_answer(void)
{
    if (atomic_fetch_sub(&threads.unanswered, 1) == 1)
        kernel_wake_all(&threads.unanswered);
}

static void stop_here(struct bystander *thread, const void *ucontext)
{
    uint32_t turn = turn_number();
    if (thread->identity.tid != kernel_tid() || !change_state(thread, ANSWERING))
        return;
    thread->identity = own_identity();
    thread->incident = own_incident;
    thread->ucontext = own_incident ? own_incident->fault.ucontext : ucontext;
    KERNEL(SYS_prctl, PR_GET_NAME, thread->name);
    atomic_store(&thread->state, STOPPED);
    count_answer();
    turn_await(turn);
}

static void handle_courier(int number, siginfo_t *info, void *ucontext)
{
    struct bystander *thread =
        thread_at((uintptr_t)info->si_value.sival_ptr - (uintptr_t)&threads.all);
    if (info->si_code == SI_QUEUE && thread)
        stop_here(thread, ucontext);
    else if (!guard_take_signal(info) && handler_is_function(threads.displaced.handler))
        threads.displaced.handler(number, info, ucontext);
}

void bystanders_open(void)
{
    threads.count = 0;
    atomic_store(&threads.unanswered, 0);
    struct kernel_action before = signal_action(COURIER_SIGNAL);
    if (before.handler != handle_courier)
        threads.displaced = before;
    signal_set_action(COURIER_SIGNAL, &(struct kernel_action){handle_courier,
                                                              SA_SIGINFO | SA_RESTART | SA_ONSTACK |
                                                                  KERNEL_SA_RESTORER,
                                                              native_signal_return, UINT64_MAX});
}

/* libc's handler passes over a signal that is still on its way. Without one it would kill, and
 * ignoring it for a moment drops it. */
void bystanders_close(void)
{
    if (!handler_is_function(threads.displaced.handler))
        signal_set_action(COURIER_SIGNAL,
                          &(struct kernel_action){.handler = pointer_at((uintptr_t)SIG_IGN)});
    signal_set_action(COURIER_SIGNAL, &threads.displaced);
}

/* The kernel lists threads in the same order each time. */
static bool is_listed(uint32_t tid, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        threads.last_found = (threads.last_found + 1) % count;
        if (thread_at(threads.last_found)->identity.tid == tid)
            return true;
    }
    return false;
}

static void excuse(struct bystander *thread, const struct proc_status *status, const char *reason)
{
    if (!change_state(thread, reason ? EXCUSED : GONE))
        return;
    thread->excuse = reason;
    memcpy(thread->name, status->name, sizeof thread->name);
    count_answer();
}

/* The signal carries the thread's number, added to an address that only this copy of the core has.
 */
static void ask(uint32_t tid)
{
    struct bystander *thread = pool_reach(&threads.all, sizeof *thread, threads.count);
    if (!thread)
        return;
    siginfo_t info = {.si_signo = COURIER_SIGNAL, .si_code = SI_QUEUE};
    struct proc_status status;
    info.si_value.sival_ptr = pointer_at((uintptr_t)&threads.all + threads.count++);
    *thread = (struct bystander){.state = GONE, .identity.tid = tid};
    atomic_fetch_add(&threads.unanswered, 1);
    atomic_store(&thread->state, ASKED);
    if (KERNEL(SYS_rt_tgsigqueueinfo, kernel_pid(), tid, COURIER_SIGNAL, &info) != 0)
        excuse(thread, &status,
               proc_read_status(0, tid, &status) ? "the system refused to signal it" : NULL);
}

long bystanders_ask(void)
{
    struct proc_file folder;
    if (!proc_open(&folder, "/proc/self/task"))
        return folder.fd;
    size_t before = threads.count;
    uint32_t own = kernel_tid();
    for (uint32_t tid; threads.count < POOL_CAPACITY && (tid = proc_next_thread(&folder));) {
        if (tid != own && !is_listed(tid, before))
            ask(tid);
    }
    proc_close(&folder);
    return (long)(threads.count - before);
}

void bystanders_ask_known(uint32_t (*next_thread)(size_t *cursor))
{
    uint32_t own = kernel_tid();
    size_t cursor = 0;
    for (uint32_t tid; (tid = next_thread(&cursor));) {
        if (tid != own)
            ask(tid);
    }
}

void bystanders_await_quietly(void)
{
    uint64_t deadline = clock_now(CLOCK_MONOTONIC) + BLOCKING_PATIENCE;
    for (uint32_t left;
         (left = atomic_load(&threads.unanswered)) > 0 && clock_now(CLOCK_MONOTONIC) < deadline;)
        kernel_wait(&threads.unanswered, left, LOOK_INTERVAL);
}

static void look_at(struct bystander *thread, uint64_t waited)
{
    struct proc_status status;
    if (!proc_read_status(0, thread->identity.tid, &status))
        excuse(thread, &status, NULL);
    else if (proc_has_ended(&status))
        excuse(thread, &status, "it has ended");
    else if (waited > BLOCKING_PATIENCE && status.pending && !(status.pending & ~status.blocked))
        excuse(thread, &status, "it blocks all signals");
    else if (waited > PATIENCE)
        excuse(thread, &status,
               status.state == 'D'   ? "it is waiting in the kernel, where no signal reaches it"
               : status.state == 't' ? "a debugger has stopped it"
                                     : "it did not answer in time");
}

static void await_answers(uint64_t start)
{
    for (uint64_t waited = 0; waited <= PATIENCE;) {
        uint32_t left = atomic_load(&threads.unanswered);
        if (left == 0)
            return;
        kernel_wait(&threads.unanswered, left, LOOK_INTERVAL);
        waited = clock_now(CLOCK_MONOTONIC) - start;
        bool is_stalled = atomic_load(&threads.unanswered) == left || waited > PATIENCE;
        for (size_t i = 0; is_stalled && i < threads.count; i++) {
            if (atomic_load(&thread_at(i)->state) == ASKED)
                look_at(thread_at(i), waited);
        }
    }
}

/* A thread may have started another before it stopped. */
void bystanders_await(void)
{
    uint64_t start = clock_now(CLOCK_MONOTONIC);
    await_answers(start);
    for (unsigned i = 1; i < MAX_LISTINGS && bystanders_ask() > 0; i++)
        await_answers(start);
}
