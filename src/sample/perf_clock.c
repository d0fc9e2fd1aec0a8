#include "sample/perf_clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/seccomp.h"
#include "sample/signal.h"

enum { DEFAULT_FREQUENCY = 999, WINDOWS_PER_QUEUE = 64, MIN_WINDOW = 4, MAX_WINDOW = 4096 };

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
    PERF_EVENT_IOC_PERIOD = 1 << 30 | sizeof(uint64_t) << 16 | '$' << 8 | 4,
};

#define PERF_REMOVE_ON_EXEC ((uint64_t)1 << 36)

int perf_clock_open(uint32_t tid, uint64_t period)
{
    struct perf_attributes attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = period,
                                         .flags = PERF_DISABLED | PERF_EXCLUDE_KERNEL |
                                                  PERF_REMOVE_ON_EXEC};
    long fd = KERNEL(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || tid == 0)
        return (int)fd;
    struct f_owner_ex owner = {F_OWNER_TID, (pid_t)tid};
    long result = KERNEL(SYS_fcntl, fd, F_SETSIG, SAMPLE_SIGNAL);
    if (result == 0)
        result = KERNEL(SYS_fcntl, fd, F_SETOWN_EX, &owner);
    if (result == 0)
        result = KERNEL(SYS_fcntl, fd, F_SETFL, O_ASYNC);
    if (result == 0)
        return (int)fd;
    KERNEL(SYS_close, fd);
    return (int)result;
}

void perf_clock_grant(struct perf_clock *clock, uint32_t total)
{
    int32_t more = (int32_t)(total - clock->granted);
    if (more > 0 && KERNEL(SYS_ioctl, clock->fd, PERF_EVENT_IOC_REFRESH, more) == 0)
        clock->granted = total;
}

void perf_clock_set_period(const struct perf_clock *clock, uint64_t period)
{
    KERNEL(SYS_ioctl, clock->fd, PERF_EVENT_IOC_PERIOD, &period);
}

bool perf_clock_has_room(const struct proc_status *thread, uint32_t window)
{
    return thread->queued + window <= thread->queue_limit / 2;
}

/* NULL if nothing stands against perf clocks. */
static const char *find_obstacle(uint32_t window)
{
    static const struct needed_call calls[] = {NEEDED_CALL(perf_event_open), {0}};
    if (window < MIN_WINDOW)
        return "`ulimit -i` leaves too little room for its signals";
    if (seccomp_find_fatal(calls))
        return "a seccomp filter forbids perf_event_open";
    int fd = perf_clock_open(0, NS_PER_SECOND);
    if (fd >= 0)
        KERNEL(SYS_close, fd);
    if (fd == -EINVAL)
        return "the kernel cannot end it at an exec, as Linux 5.13 and later do";
    if (fd == -EACCES)
        return "Permission denied; see perf_event_paranoid";
    return fd < 0 ? strerror(-fd) : NULL;
}

fw_status perf_clock_choose(unsigned frequency, fw_clock clock, uint64_t *period, uint32_t *window,
                            fw_error *error)
{
    if (frequency > FW_PROFILER_MAX_FREQUENCY)
        return FAIL(error, FW_ERROR_ARGUMENT, "a frequency of %u Hz is above the limit of %d",
                    frequency, FW_PROFILER_MAX_FREQUENCY);
    if (clock > FW_CLOCK_TIMER)
        return FAIL(error, FW_ERROR_ARGUMENT, "there is no clock number %u", clock);
    *period = NS_PER_SECOND / (frequency ? frequency : DEFAULT_FREQUENCY);
    *window = 0;
    if (clock == FW_CLOCK_TIMER)
        return FW_OK;
    struct rlimit queue = {0};
    getrlimit(RLIMIT_SIGPENDING, &queue);
    uint32_t wanted = (uint32_t)MIN(queue.rlim_cur / WINDOWS_PER_QUEUE, MAX_WINDOW);
    const char *obstacle = find_obstacle(wanted);
    if (obstacle && clock == FW_CLOCK_PERF)
        return FAIL(error, FW_ERROR_SYSTEM, "the perf task clock is not allowed here (%s)",
                    obstacle);
    *window = obstacle ? 0 : wanted;
    return FW_OK;
}
