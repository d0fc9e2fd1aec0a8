/* The watcher's thread calls no allocator: one that traces would write to a descriptor that this
 * thread does not have. */
#include "sample/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/threads.h"
#include "sample/host_signals.h"
#include "sample/signal.h"

enum {
    SCAN_INTERVAL = 10000000,
    SCAN_TIME_PER_THREAD = 100000,
    SAMPLES_PER_NAME = 64,
    TID_LIMIT = 1 << 22, /* the kernel's */
    SET_BITS = 32,
    SET_SIZE = TID_LIMIT / 8,
    SPARE_DESCRIPTORS = 4,  /* the lowest, which no clock keeps */
    CLOSE_RANGE_CALL = 436, /* on every architecture; musl's headers lack it */
    CLOSE_IN_OWN_TABLE = 2,
};

/* Beyond those that any program with threads makes. */
static const struct needed_call sampling_calls[] = {
    NEEDED_CALL(timer_create), NEEDED_CALL(timer_settime),
    NEEDED_CALL(timer_delete), NEEDED_CALL(clock_gettime),
    NEEDED_CALL(readlinkat),   NEEDED_CALL(statx),
    NEEDED_CALL(getdents64),   NEEDED_CALL(tgkill),
    NEEDED_CALL(prlimit64),    NEEDED_CALL(rt_tgsigqueueinfo),
    NEEDED_CALL(munlock),      NEEDED_CALL(uname),
    NEEDED_CALL(fcntl),        {0}};

static const struct needed_call perf_calls[] = {
    NEEDED_CALL(perf_event_open), NEEDED_CALL(ioctl), NEEDED_CALL(fcntl), {0}};

static const struct needed_call table_calls[] = {
    {"close_range", CLOSE_RANGE_CALL, ANY_ARGUMENT}, NEEDED_CALL(dup), {0}};

static bool set_has(const uint32_t *set, uint32_t tid)
{
    return set[tid / SET_BITS] >> tid % SET_BITS & 1;
}

static void mark_listed(struct watcher *watcher, uint32_t tid)
{
    watcher->listed[tid / SET_BITS] |= 1u << tid % SET_BITS;
    watcher->highest_tid = MAX(watcher->highest_tid, tid);
    watcher->thread_count++;
}

static void close_clock(struct perf_clock *clock)
{
    if (clock->fd >= SPARE_DESCRIPTORS)
        KERNEL(SYS_close, clock->fd);
    *clock = (struct perf_clock){0};
}

/* Its descriptor is 0 if there is none. */
static struct perf_clock open_clock(const struct watcher *watcher, uint32_t tid)
{
    struct proc_status status;
    if (!watcher->may_use_perf || !watcher->has_own_descriptors ||
        !proc_read_status(0, tid, &status) ||
        !perf_clock_has_room(&status, watcher->settings.perf_window) ||
        perf_clock_open(tid, watcher->settings.period) != WATCHER_CLOCK_FD)
        return (struct perf_clock){0};
    long fd = KERNEL(SYS_fcntl, WATCHER_CLOCK_FD, F_DUPFD_CLOEXEC, SPARE_DESCRIPTORS);
    KERNEL(SYS_close, WATCHER_CLOCK_FD);
    return (struct perf_clock){.fd = (int)MAX(fd, 0)};
}

static void read_name(uint32_t tid, uint32_t name[4])
{
    char path[PROC_PATH_SIZE];
    memset(name, 0, 4 * sizeof *name);
    size_t size = kernel_read_file(proc_path(path, 0, tid, "comm"), name, 4 * sizeof *name).size;
    ((char *)name)[MAX(size, 1) - 1] = '\0';
}

static void name_thread(struct sampled_thread *thread)
{
    uint32_t name[COUNT_OF(thread->name)];
    read_name(thread->clocks.tid, name);
    for (size_t i = 0; i < COUNT_OF(name) && name[0] != 0; i++)
        atomic_store_explicit(&thread->name[i], name[i], memory_order_relaxed);
    thread->named_at = atomic_load(&thread->samples);
}

static void attach(const struct watcher *watcher, uint32_t tid)
{
    struct perf_clock clock = open_clock(watcher, tid);
    struct sampled_thread *thread = sampler_attach(tid, clock.fd > 0);
    if (!thread) {
        close_clock(&clock);
        return;
    }
    thread->perf = clock;
    name_thread(thread);
}

/* Threads are mostly named soon after they start. */
static void tend(const struct watcher *watcher, struct sampled_thread *thread)
{
    uint32_t unnamed = atomic_load(&thread->samples) - thread->named_at;
    if (unnamed > MIN(thread->named_at, SAMPLES_PER_NAME))
        name_thread(thread);
    uint32_t window = watcher->settings.perf_window;
    uint32_t received = atomic_load(&thread->clocks.perf_signals);
    if (!watcher->may_use_perf)
        close_clock(&thread->perf);
    if (thread->perf.granted - received > window) { /* the thread has given its clock up */
        close_clock(&thread->perf);
        thread->perf = open_clock(watcher, thread->clocks.tid);
    }
    if (thread->perf.fd > 0 && thread->perf.granted - received <= window / 2)
        perf_clock_grant(&thread->perf, received + window);
}

/* A listing can miss a thread that lives, if others end meanwhile. */
static bool has_ended(uint32_t tid)
{
    return KERNEL(SYS_tgkill, kernel_pid(), tid, 0) == -ESRCH;
}

static void tend_all(struct watcher *watcher)
{
    struct sampled_thread *thread;
    for (size_t i = 0; (thread = thread_slot_at(i)); i++) {
        uint32_t tid = atomic_load(&thread->tid);
        if (tid == 0)
            continue;
        if (!set_has(watcher->listed, tid) && has_ended(tid)) {
            close_clock(&thread->perf);
            sampler_detach(thread);
            continue;
        }
        if (!set_has(watcher->listed, tid))
            mark_listed(watcher, tid);
        tend(watcher, thread);
    }
}

/* Returns 0 or an errno value. */
static int scan(struct watcher *watcher)
{
    uint32_t *spare = watcher->known;
    watcher->known = watcher->listed;
    watcher->listed = spare;
    memset(spare, 0, (watcher->highest_tid / SET_BITS + 1) * sizeof *spare);
    watcher->thread_count = 0;

    /* The folder moves up, because the lowest descriptor is for new clocks. */
    struct proc_file folder;
    int failure = proc_open(&folder, "/proc/self/task") ? 0 : -folder.fd;
    if (watcher->has_own_descriptors && folder.fd == WATCHER_CLOCK_FD) {
        folder.fd = (int)KERNEL(SYS_dup, WATCHER_CLOCK_FD);
        KERNEL(SYS_close, WATCHER_CLOCK_FD);
    }
    uint32_t own_tid = kernel_tid();
    for (uint32_t tid; (tid = proc_next_thread(&folder)) && tid < TID_LIMIT;) {
        if (tid != own_tid && !set_has(watcher->known, tid) && !set_has(watcher->listed, tid))
            attach(watcher, tid);
        mark_listed(watcher, tid);
    }
    proc_close(&folder);
    tend_all(watcher);
    return failure;
}

/* False if a seccomp filter forbids sampling. */
static bool check_filters(struct watcher *watcher)
{
    uint32_t count = seccomp_filter_count();
    if (count != watcher->filter_count) {
        watcher->filter_count = count;
        watcher->forbidden = seccomp_find_fatal(sampling_calls);
        watcher->may_use_perf &= !seccomp_find_fatal(perf_calls);
    }
    return !watcher->forbidden;
}

/* With many threads it scans less often, and so keeps to a hundredth of a core. */
static bool pause_until_stopped(struct watcher *watcher)
{
    uint64_t pause = MAX(SCAN_INTERVAL, watcher->thread_count * SCAN_TIME_PER_THREAD);
    struct timespec deadline = timespec_of(clock_now(CLOCK_REALTIME) + pause);
    return sem_timedwait(&watcher->stop, &deadline) == 0;
}

static void *watch(void *argument)
{
    struct watcher *watcher = argument;
    if (watcher->filter_count == 0)
        KERNEL(SYS_prctl, PR_SET_NAME, "framewright");
    watcher->has_own_descriptors =
        watcher->has_own_descriptors && KERNEL(CLOSE_RANGE_CALL, 0, ~0u, CLOSE_IN_OWN_TABLE) == 0;
    watcher->listing_error = scan(watcher);
    sem_post(&watcher->started);
    while (!pause_until_stopped(watcher) && check_filters(watcher)) {
        host_signals_follow();
        scan(watcher); /* if descriptors ran out, the next scan catches up */
    }
    struct sampled_thread *thread;
    for (size_t i = 0; (thread = thread_slot_at(i)); i++)
        close_clock(&thread->perf);
    if (watcher->forbidden) {
        ring_write_note(watcher->ring, "sampling stopped early: a seccomp filter forbids ",
                        watcher->forbidden->name);
        sampler_close(); /* even deleting a timer may be forbidden, so the handler just returns */
    }
    return NULL;
}

static fw_status start_thread(struct watcher *watcher, fw_error *error)
{
    if ((errno = thread_start_masked(&watcher->thread, watch, watcher)) != 0)
        return FAIL_ERRNO(error, "starting the profiler's thread");
    while (sem_wait(&watcher->started) != 0) {
    }
    if (watcher->listing_error == 0 && thread_slot_current())
        return FW_OK;
    sem_post(&watcher->stop);
    pthread_join(watcher->thread, NULL);
    errno = watcher->listing_error;
    return errno != 0
               ? FAIL_ERRNO(error, "/proc/self/task")
               : FAIL(error, FW_ERROR_SYSTEM, "the system refused a CPU timer; see `ulimit -i`");
}

static void release(struct watcher *watcher)
{
    if (!watcher->forbidden)
        sampler_detach_all();
    host_signals_release();
    kernel_unmap(MIN(watcher->listed, watcher->known), 2 * (size_t)SET_SIZE);
    sem_destroy(&watcher->started);
    sem_destroy(&watcher->stop);
}

fw_status watcher_start(struct watcher *watcher, const struct ring *ring,
                        struct clock_settings settings, fw_error *error)
{
    *watcher = (struct watcher){ring, settings, .may_use_perf = settings.perf_window > 0};
    if (!check_filters(watcher))
        return FAIL(error, FW_ERROR_SYSTEM, "a seccomp filter forbids %s, which the sampler needs",
                    watcher->forbidden->name);
    watcher->has_own_descriptors = !seccomp_find_fatal(table_calls); /* if the kernel agrees */
    if (!(watcher->listed = kernel_allocate(2 * (size_t)SET_SIZE)))
        return FAIL_MEMORY(error);
    watcher->known = watcher->listed + TID_LIMIT / SET_BITS;
    sem_init(&watcher->started, 0, 0);
    sem_init(&watcher->stop, 0, 0);
    host_signals_take(watcher->may_use_perf);
    fw_status status = start_thread(watcher, error);
    if (status != FW_OK)
        release(watcher);
    return status;
}

void watcher_stop(struct watcher *watcher)
{
    sem_post(&watcher->stop);
    pthread_join(watcher->thread, NULL);
    release(watcher);
}
