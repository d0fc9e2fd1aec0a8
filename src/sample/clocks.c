#include "sample/clocks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "arch/native.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/kernel.h"
#include "sample/signal.h"

enum {
    DEFAULT_FREQUENCY = 999,
    PERIODS_PER_SLOW_TICK = 16,
    LONGEST_KERNEL_TICK = 10000000,
    SHORTEST_PERF_PERIOD = 20000,
    MAX_QUIET_TICKS = 4,
    NO_TIMER = -1,
    /* A program that profiles itself under `record` has two samplers on one signal. They tell their
     * perf events apart by descriptor number. */
    LIBRARY_FD_FLOOR = 48,
};

/* From linux/perf_event.h, which musl's toolchain lacks: the first version of perf_event_attr. */
struct perf_attributes {
    uint32_t type, size;
    uint64_t config, sample_period, sample_type, read_format, flags, unused[2];
};

enum {
    PERF_TYPE_SOFTWARE = 1,
    PERF_COUNT_SW_TASK_CLOCK = 1,
    PERF_DISABLED = 1 << 0,
    PERF_EXCLUDE_KERNEL = 1 << 5,
    PERF_FLAG_FD_CLOEXEC = 1 << 3,
    PERF_EVENT_IOC_REFRESH = '$' << 8 | 2,
};

struct clock_settings clock_settings_of(uint64_t period, fw_clock clock, bool is_in_agent)
{
    /* If the signals of a thread that has blocked ours by a raw system call filled the user's
     * queue, the kernel would send a fatal SIGIO instead. So an event stops after a number of them,
     * and the handler makes the next. */
    struct rlimit queue = {0};
    getrlimit(RLIMIT_SIGPENDING, &queue);
    uint32_t limit = (uint32_t)MIN(queue.rlim_cur / 16, 16384);
    return (struct clock_settings){period, limit, clock != FW_CLOCK_TIMER && limit > 0,
                                   is_in_agent};
}

static int open_task_clock(uint32_t tid, uint64_t period)
{
    struct perf_attributes attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = period,
                                         .flags = PERF_DISABLED | PERF_EXCLUDE_KERNEL};
    return (int)KERNEL(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

int clocks_open_idle_perf(void)
{
    return open_task_clock(0, NS_PER_SECOND);
}

fw_status clocks_choose(unsigned frequency, fw_clock clock, uint64_t *period, fw_error *error)
{
    if (frequency > FW_PROFILER_MAX_FREQUENCY)
        return FAIL(error, FW_ERROR_ARGUMENT, "a frequency of %u Hz is above the limit of %d",
                    frequency, FW_PROFILER_MAX_FREQUENCY);
    if (clock > FW_CLOCK_TIMER)
        return FAIL(error, FW_ERROR_ARGUMENT, "there is no clock number %u", clock);
    *period = NS_PER_SECOND / (frequency ? frequency : DEFAULT_FREQUENCY);
    if (clock != FW_CLOCK_PERF)
        return FW_OK;
    int fd = clocks_open_idle_perf();
    if (fd < 0)
        return FAIL(error, FW_ERROR_SYSTEM,
                    "the perf task clock is not allowed here (%s); see perf_event_paranoid",
                    strerror(-fd));
    KERNEL(SYS_close, fd);
    return FW_OK;
}

static void stop_perf(struct thread_clocks *clocks)
{
    if (clocks->perf_page)
        kernel_unmap(clocks->perf_page, MIN_PAGE_SIZE);
    clocks->perf_page = NULL;
}

/* On success there is a `perf_page`, and `perf_fd` is open until the event is enabled. */
static void prepare_perf(struct thread_clocks *clocks, const struct clock_settings *settings,
                         uint64_t period)
{
    int fd = settings->wants_perf ? open_task_clock(clocks->tid, period) : -1;
    if (fd >= 0 && !settings->is_in_agent) {
        int moved = (int)KERNEL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, fd + LIBRARY_FD_FLOOR);
        if (moved >= 0) {
            KERNEL(SYS_close, fd);
            fd = moved;
        }
    }
    if (fd < 0)
        return;
    struct f_owner_ex owner = {F_OWNER_TID, (pid_t)clocks->tid};
    if (KERNEL(SYS_fcntl, fd, F_SETOWN_EX, &owner) == 0 &&
        KERNEL(SYS_fcntl, fd, F_SETSIG, SAMPLE_SIGNAL) == 0 &&
        KERNEL(SYS_fcntl, fd, F_SETFL, O_ASYNC) == 0)
        clocks->perf_page = kernel_map(MIN_PAGE_SIZE, PROT_READ, MAP_SHARED, fd);
    if (!clocks->perf_page)
        KERNEL(SYS_close, fd);
    clocks->perf_fd = fd;
    clocks->quiet_ticks = 0;
}

static void enable_perf(int fd, uint32_t signal_limit)
{
    KERNEL(SYS_ioctl, fd, PERF_EVENT_IOC_REFRESH, signal_limit);
    KERNEL(SYS_close, fd);
}

static uint64_t timer_interval(const struct thread_clocks *clocks,
                               const struct clock_settings *settings)
{
    return settings->period * (clocks->perf_page ? PERIODS_PER_SLOW_TICK : 1);
}

static uint64_t random_part_of(uint64_t interval, uint32_t tid)
{
    return 1 + hash_add(clock_now(CLOCK_MONOTONIC), tid) % interval;
}

static void set_timer(const struct thread_clocks *clocks, const struct clock_settings *settings)
{
    uint64_t interval = timer_interval(clocks, settings);
    struct kernel_interval times[] = {kernel_interval_of(interval),
                                      kernel_interval_of(random_part_of(interval, clocks->tid))};
    KERNEL(SYS_timer_settime, clocks->timer, 0, times, NULL);
}

int clocks_create(struct thread_clocks *clocks, const struct clock_settings *settings, uint32_t tid,
                  bool is_new_thread)
{
    *clocks = (struct thread_clocks){.tid = tid, .timer = NO_TIMER};
    const uint32_t scheduler_clock_of_thread = 6;
    clockid_t clock = (clockid_t)(~tid << 3 | scheduler_clock_of_thread);
    struct kernel_sigevent event = {
        {.sival_ptr = clocks}, SAMPLE_SIGNAL, SIGEV_THREAD_ID, (int)tid, {0}};
    long result = KERNEL(SYS_timer_create, clock, &event, &clocks->timer);
    if (result != 0)
        return (int)result;

    uint64_t first = MAX(random_part_of(settings->period, tid), SHORTEST_PERF_PERIOD);
    prepare_perf(clocks, settings, is_new_thread ? first : settings->period);
    return 0;
}

void clocks_start(const struct thread_clocks *clocks, const struct clock_settings *settings,
                  bool is_new_thread)
{
    set_timer(clocks, settings);
    if (clocks->perf_page)
        enable_perf(clocks->perf_fd, is_new_thread ? 1 : settings->signal_limit);
}

void clocks_stop(struct thread_clocks *clocks)
{
    stop_perf(clocks);
    if (clocks->timer != NO_TIMER)
        KERNEL(SYS_timer_delete, clocks->timer);
    clocks->timer = NO_TIMER;
}

static void renew_perf(struct thread_clocks *clocks, const struct clock_settings *settings)
{
    stop_perf(clocks);
    prepare_perf(clocks, settings, settings->period);
    if (clocks->perf_page)
        enable_perf(clocks->perf_fd, settings->signal_limit);
    else
        set_timer(clocks, settings);
}

static struct tick perf_tick(struct thread_clocks *clocks, const struct clock_settings *settings,
                             bool is_last, uint64_t now)
{
    /* Signals that were queued while the thread blocked them say nothing of where it is now. */
    bool is_stale = now - clocks->last_perf_time < settings->period / 4;
    clocks->last_perf_time = now;
    clocks->quiet_ticks = 0;
    if (is_last)
        renew_perf(clocks, settings);
    return (struct tick){is_stale ? 0 : settings->period, false};
}

/* At most `limit` of the thread's system time that no sample has covered. */
static uint64_t claim_system_time(struct thread_clocks *clocks, uint64_t limit, uint64_t least)
{
    /* The kernel's times are of longs, whatever libc's are. */
    struct {
        long user[2], system[2], counts[14];
    } usage = {0};
    KERNEL(SYS_getrusage, RUSAGE_THREAD, &usage);
    uint64_t used = nanoseconds_of((struct timeval){usage.system[0], usage.system[1]});
    uint64_t claim =
        used > clocks->system_time_due ? MIN(used - clocks->system_time_due, limit) : 0;
    if (claim < least)
        return 0;
    clocks->system_time_due += claim;
    return claim;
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
    if (!clocks->perf_page)
        return (struct tick){MIN(elapsed, interval + 2 * LONGEST_KERNEL_TICK), false};
    if (++clocks->quiet_ticks > MAX_QUIET_TICKS) /* its last signal went astray */
        renew_perf(clocks, settings);
    return (struct tick){0, false};
}

struct tick clocks_tick(struct thread_clocks *clocks, const struct clock_settings *settings,
                        const siginfo_t *info, const void *ucontext, uint64_t now)
{
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == clocks)
        return timer_tick(clocks, settings, info, ucontext);
    if ((info->si_code == POLL_IN || info->si_code == POLL_HUP) && clocks->perf_page &&
        info->si_fd == clocks->perf_fd)
        return perf_tick(clocks, settings, info->si_code == POLL_HUP, now);
    return (struct tick){0, false};
}
