#include "sample/watcher.h"

#include <errno.h>

#include "base/error.h"
#include "base/kernel.h"
#include "base/proc.h"
#include "base/threads.h"
#include "sample/signal.h"

enum { SCAN_INTERVAL = 10000000, SCAN_TIME_PER_THREAD = 100000 };

static int compare_tids(const void *a, const void *b)
{
    return THREE_WAY(((const struct watched *)a)->tid, ((const struct watched *)b)->tid);
}

static fw_status list_threads(uint32_t except, watched_list *list, fw_error *error)
{
    struct proc_file folder;
    if (!proc_open(&folder, "/proc/self/task")) {
        errno = -folder.fd;
        return FAIL_ERRNO(error, "/proc/self/task");
    }
    bool has_room = true;
    for (uint32_t tid; has_room && (tid = proc_next_thread(&folder));)
        has_room = tid == except || vector_push(list, (struct watched){tid, NULL});
    proc_close(&folder);
    vector_sort(list, compare_tids);
    return has_room ? FW_OK : FAIL_MEMORY(error);
}

/* A listing can miss a thread that lives, if others end meanwhile. */
static bool has_ended(uint32_t tid)
{
    return KERNEL(SYS_tgkill, kernel_pid(), tid, 0) == -ESRCH;
}

static fw_status scan(struct watcher *watcher, fw_error *error)
{
    watched_list *known = &watcher->threads;
    watched_list now = {0};
    fw_status status = list_threads(watcher->own_tid, &now, error);
    size_t listed = now.count;
    if (status == FW_OK && !vector_reserve(&now, listed + known->count))
        status = FAIL_MEMORY(error);
    if (status != FW_OK) {
        vector_deinit(&now);
        return status;
    }
    for (size_t i = 0; i < listed; i++) {
        size_t at = vector_upper_bound(known, tid, now.items[i].tid);
        bool is_known = at > 0 && known->items[at - 1].tid == now.items[i].tid;
        now.items[i].thread =
            is_known ? known->items[at - 1].thread : sampler_attach(now.items[i].tid, false);
    }
    for (size_t i = 0; i < known->count; i++) {
        struct watched old = known->items[i];
        if (listed > 0 && bsearch(&old, now.items, listed, sizeof old, compare_tids))
            continue;
        if (!has_ended(old.tid))
            now.items[now.count++] = old;
        else if (old.thread)
            sampler_detach(old.thread);
    }
    vector_sort(&now, compare_tids);
    vector_deinit(known);
    *known = now;
    return FW_OK;
}

static void *watch(void *argument)
{
    struct watcher *watcher = argument;
    watcher->own_tid = kernel_tid();
    pthread_setname_np(pthread_self(), "framewright");
    for (;;) {
        /* With many threads it scans less often, and so keeps to a hundredth of a core. */
        uint64_t pause = MAX(SCAN_INTERVAL, watcher->threads.count * SCAN_TIME_PER_THREAD);
        struct timespec deadline = timespec_of(clock_now(CLOCK_REALTIME) + pause);
        if (sem_timedwait(&watcher->stop, &deadline) == 0)
            return NULL;
        sample_signal_restore();
        scan(watcher, NULL); /* if descriptors or memory ran out, the next scan catches up */
    }
}

static void release_threads(struct watcher *watcher)
{
    sampler_detach_all();
    vector_deinit(&watcher->threads);
    sem_destroy(&watcher->stop);
}

fw_status watcher_start(struct watcher *watcher, fw_error *error)
{
    *watcher = (struct watcher){0};
    sem_init(&watcher->stop, 0, 0);
    sample_signal_restore();
    sample_signal_unblock();
    fw_status status = scan(watcher, error);
    if (status == FW_OK && watcher->threads.count > 0 && !thread_slot_current())
        status = FAIL(error, FW_ERROR_SYSTEM, "the system refused a CPU timer; see `ulimit -i`");
    if (status == FW_OK && (errno = thread_start_masked(&watcher->thread, watch, watcher)) != 0)
        status = FAIL_ERRNO(error, "starting the profiler's thread");
    if (status != FW_OK)
        release_threads(watcher);
    return status;
}

void watcher_stop(struct watcher *watcher)
{
    sem_post(&watcher->stop);
    pthread_join(watcher->thread, NULL);
    release_threads(watcher);
}
