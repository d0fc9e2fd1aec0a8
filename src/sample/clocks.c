#include "sample/clocks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "arch/native.h"
#include "base/hash.h"
#include "sample/perf_clock.h"
#include "sample/signal.h"

enum {
    PERIODS_PER_SLOW_TICK = 16,
    LONGEST_KERNEL_TICK = 10000000,
    FIRST_QUIET_TICKS = 2, /* before a perf clock that has never signalled is given up */
    MAX_QUIET_TICKS = 4,
    TICKS_UNTIL_CLOSED = 16, /* by then its owner has closed a perf clock that was given up */
    TICKS_PER_RETRY = 1024,
    SEARCHED_DESCRIPTORS = 1024,
    NO_TIMER = -1,
    QUEUE_PER_TIMER = 4, /* each timer takes a place in the user's queue of signals */
};

/* The kernel's clocks for a thread. */
enum cpu_clock { USER_AND_SYSTEM_TIME = 4, USER_TIME, SCHEDULER_TIME };

static _Atomic uint32_t timer_count;

static clockid_t clock_of_thread(uint32_t tid, enum cpu_clock clock)
{
    return (clockid_t)(~tid << 3 | clock);
}

static uint64_t timer_interval(const struct thread_clocks *clocks,
                               const struct clock_settings *settings)
{
    return settings->period * (clocks->relies_on_perf ? PERIODS_PER_SLOW_TICK : 1);
}

/* The first interval is a random part of one, so that short threads are sampled in proportion. */
static void set_timer(const struct thread_clocks *clocks, const struct clock_settings *settings)
{
    uint64_t interval = timer_interval(clocks, settings);
    uint64_t first = 1 + hash_add(clock_now(CLOCK_MONOTONIC_COARSE), clocks->tid) % interval;
    struct kernel_interval times[] = {kernel_interval_of(interval), kernel_interval_of(first)};
    if (clocks->timer != NO_TIMER)
        KERNEL(SYS_timer_settime, clocks->timer, 0, times, NULL);
}

static void ask_for_signals(const struct clock_settings *settings, uint32_t received)
{
    if (settings->channel)
        channel_post(settings->channel, (struct request_record){REQUEST_CLOCK, .value = received});
}

/* Older kernels send a timer's signal from their tick, which may come inside a system call and cut
 * that short. There the timer counts only user time, and so never expires in a call. */
static enum cpu_clock clock_for_timers(void)
{
    static _Atomic int known;
    if (atomic_load(&known) == 0) {
        struct utsname system = {0};
        KERNEL(SYS_uname, &system);
        struct reader release = reader_of(bytes_of_string(system.release));
        uint64_t version = 1000 * proc_read_number(&release, 10);
        version += proc_read_number(&release, 10);
        atomic_store(&known, version >= NATIVE_DEFERS_TIMERS_FROM ? SCHEDULER_TIME : USER_TIME);
    }
    return (enum cpu_clock)atomic_load(&known);
}

int clocks_create(struct thread_clocks *clocks, uint32_t tid, bool expects_perf)
{
    *clocks = (struct thread_clocks){.tid = tid, .timer = NO_TIMER, .relies_on_perf = expects_perf};
    struct kernel_limit queue = {0};
    KERNEL(SYS_prlimit64, 0, RLIMIT_SIGPENDING, NULL, &queue);
    if (atomic_load(&timer_count) >= queue.soft / QUEUE_PER_TIMER)
        return -EAGAIN;
    struct kernel_sigevent event = {.value.sival_ptr = clocks,
                                    .signal = SAMPLE_SIGNAL,
                                    .notify = SIGEV_THREAD_ID,
                                    .tid = (int)tid};
    int timer;
    long result =
        KERNEL(SYS_timer_create, clock_of_thread(tid, clock_for_timers()), &event, &timer);
    if (result == 0) {
        clocks->timer = timer;
        atomic_fetch_add(&timer_count, 1);
    }
    return (int)result;
}

void clocks_start(const struct thread_clocks *clocks, const struct clock_settings *settings)
{
    if (settings->perf_window > 0)
        ask_for_signals(settings, 0);
    set_timer(clocks, settings);
}

void clocks_stop(struct thread_clocks *clocks)
{
    if (clocks->timer == NO_TIMER)
        return;
    KERNEL(SYS_timer_delete, clocks->timer);
    atomic_fetch_sub(&timer_count, 1);
    clocks->timer = NO_TIMER;
}

void clocks_forget_all(void)
{
    atomic_store(&timer_count, 0);
}

static void rely_on_perf(struct thread_clocks *clocks, const struct clock_settings *settings,
                         bool relies)
{
    if (clocks->relies_on_perf == relies)
        return;
    clocks->relies_on_perf = relies;
    set_timer(clocks, settings);
}

static struct tick perf_tick(struct thread_clocks *clocks, const struct clock_settings *settings,
                             uint64_t now)
{
    /* Signals that were queued while the thread blocked them say nothing of where it is now. */
    bool is_stale = now - clocks->last_perf_time < settings->period / 4;
    clocks->last_perf_time = now;
    clocks->quiet_ticks = 0;
    rely_on_perf(clocks, settings, true);
    uint32_t count = atomic_load_explicit(&clocks->perf_signals, memory_order_relaxed) + 1;
    atomic_store_explicit(&clocks->perf_signals, count, memory_order_relaxed);
    if ((count - 1) % (settings->perf_window / 2) == 0)
        ask_for_signals(settings, count);
    return (struct tick){is_stale ? 0 : settings->period, false};
}

/* At most `limit` of the thread's system time that no sample has covered. */
static uint64_t claim_system_time(struct thread_clocks *clocks, uint64_t limit, uint64_t least)
{
    uint64_t all = clock_now(clock_of_thread(0, USER_AND_SYSTEM_TIME));
    uint64_t used = all - MIN(all, clock_now(clock_of_thread(0, USER_TIME)));
    uint64_t claim = MIN(used - MIN(used, clocks->system_time_due), limit);
    if (claim < least)
        return 0;
    clocks->system_time_due += claim;
    return claim;
}

/* If there is room, the signal that it queues is no clock's, and so the handler ignores it. */
static bool queue_is_full(uint32_t tid)
{
    siginfo_t info = {.si_signo = SAMPLE_SIGNAL, .si_code = SI_QUEUE};
    return KERNEL(SYS_rt_tgsigqueueinfo, kernel_pid(), tid, SAMPLE_SIGNAL, &info) == -EAGAIN;
}

/* Whether a descriptor has O_ASYNC, among those that such programs use. */
static bool program_expects_sigio(void)
{
    for (int fd = 0; fd < SEARCHED_DESCRIPTORS; fd++) {
        long flags = KERNEL(SYS_fcntl, fd, F_GETFL);
        if (flags > 0 && (flags & O_ASYNC))
            return true;
    }
    return false;
}

/* The timer has found the thread in user code, and perf has not signalled since the last time. */
static void miss_perf(struct thread_clocks *clocks, const struct clock_settings *settings)
{
    bool has_signalled = clocks->last_perf_time != 0;
    if (has_signalled && clocks->quiet_ticks < TICKS_UNTIL_CLOSED && clocks->blocked_sigio &&
        queue_is_full(clocks->tid) && !program_expects_sigio())
        signals_discard(SIGNAL_BIT(SIGIO)); /* or `sigwait` would find it */
    uint32_t patience = has_signalled ? MAX_QUIET_TICKS : FIRST_QUIET_TICKS;
    if (clocks->quiet_ticks < patience)
        return;
    rely_on_perf(clocks, settings, false);
    if (has_signalled && (clocks->quiet_ticks - patience) % TICKS_PER_RETRY == 0) {
        atomic_store(&clocks->perf_signals, 0); /* which asks for a new clock */
        ask_for_signals(settings, 0);
    }
}

/* The signal of a timer that expires in the kernel arrives as the thread leaves it. */
static struct tick timer_tick(struct thread_clocks *clocks, const struct clock_settings *settings,
                              const siginfo_t *info, const void *ucontext)
{
    uint64_t interval = timer_interval(clocks, settings);
    uint64_t elapsed = interval * (1 + (uint64_t)info->si_overrun);
    if (native_context_left_kernel(ucontext)) {
        uint64_t weight = claim_system_time(clocks, elapsed, settings->period / 2);
        if (weight > 0)
            return (struct tick){weight, true};
    }
    uint64_t weight = clocks->relies_on_perf ? 0 : MIN(elapsed, interval + 2 * LONGEST_KERNEL_TICK);
    if (settings->perf_window > 0 && clocks->quiet_ticks++ > 0)
        miss_perf(clocks, settings);
    return (struct tick){weight, false};
}

static bool is_from_perf_clock(const struct clock_settings *settings, const siginfo_t *info)
{
    return (info->si_code == POLL_IN || info->si_code == POLL_HUP) && settings->perf_window > 0 &&
           (info->si_fd == WATCHER_CLOCK_FD) == (settings->channel == NULL);
}

struct tick clocks_tick(struct thread_clocks *clocks, const struct clock_settings *settings,
                        const siginfo_t *info, const void *ucontext, uint64_t now)
{
    clocks->blocked_sigio =
        *signals_of(&((const ucontext_t *)ucontext)->uc_sigmask) & SIGNAL_BIT(SIGIO);
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == clocks)
        return timer_tick(clocks, settings, info, ucontext);
    if (is_from_perf_clock(settings, info))
        return perf_tick(clocks, settings, now);
    return (struct tick){0, false};
}

/* The queue may have room again by now. */
bool clocks_caused_sigio(const struct thread_clocks *clocks, const siginfo_t *info,
                         bool has_handler)
{
    if (info->si_code != SI_KERNEL)
        return false;
    if (has_handler)
        return queue_is_full(clocks->tid) && !program_expects_sigio();
    return queue_is_full(clocks->tid) || !program_expects_sigio();
}
