/* The public face of the sampler. */
#include <framewright/profile.h>

#include "base/error.h"
#include "base/kernel.h"
#include "sample/host_signals.h"
#include "sample/label.h"
#include "sample/watcher.h"

struct fw_profiler {
    pthread_mutex_t lock;
    bool is_running;
    bool is_inherited; /* this is the child of a fork */
    bool has_begun;    /* the stream's header is drained */
    bool has_failed;   /* a write failed, perhaps inside a record */
    struct start_record start;
    struct totals_record used;     /* while it ran, up to the last stop */
    struct totals_record at_start; /* by the process, when it was last started */
    struct watcher watcher;
    struct ring_reader reader;
    struct clock_settings settings;
    struct ring ring;
    struct ring_state ring_state;
    uint8_t ring_data[LANE_COUNT][MAX_LANE_SIZE];
};

static _Atomic(fw_profiler *) the_profiler;

static void leave_to_parent(void)
{
    fw_profiler *profiler = atomic_exchange(&the_profiler, NULL);
    if (profiler) {
        profiler->is_inherited = true;
        sampler_after_fork(false);
        host_signals_release();
    }
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, leave_to_parent);
}

static fw_status open_sampler(fw_profiler *profiler, fw_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    fw_profiler *none = NULL;
    if (!atomic_compare_exchange_strong(&the_profiler, &none, profiler))
        return FAIL(error, FW_ERROR_BUSY, "this process already has a profiler");
    if (sampler_open(&profiler->ring, profiler->settings))
        return FW_OK;
    atomic_store(&the_profiler, NULL);
    return FAIL(error, FW_ERROR_SYSTEM, "the system refused the sampler its memory or its signal");
}

fw_status fw_profiler_create(const fw_profiler_options *options, fw_profiler **profiler,
                             fw_error *error)
{
    *profiler = NULL;
    fw_profiler_options chosen;
    struct clock_settings settings = {0};
    TRY(options_copy(options, &chosen, sizeof chosen, error));
    TRY(perf_clock_choose(chosen.frequency, chosen.clock, &settings.period, &settings.perf_window,
                          error));
    fw_profiler *made = kernel_allocate(sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    made->settings = settings;
    made->ring = (struct ring){
        .state = &made->ring_state, .data = (uint8_t *)made->ring_data, .lane_size = MAX_LANE_SIZE};
    made->reader.ring = &made->ring;
    made->start = (struct start_record){.time = clock_now(CLOCK_MONOTONIC),
                                        .unix_time = clock_now(CLOCK_REALTIME),
                                        .period = settings.period};
    fw_status status = open_sampler(made, error);
    if (status != FW_OK) {
        kernel_unmap(made, sizeof *made);
        return status;
    }
    made->start.command = sampler_command();
    pthread_mutex_init(&made->lock, NULL);
    *profiler = made;
    return FW_OK;
}

void fw_profiler_destroy(fw_profiler *profiler)
{
    if (!profiler)
        return;
    if (!profiler->is_inherited) {
        fw_profiler_stop(profiler);
        sampler_close();
        pthread_mutex_destroy(&profiler->lock);
        atomic_store(&the_profiler, NULL);
    }
    kernel_unmap(profiler, sizeof *profiler);
}

static struct totals_record process_totals(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return totals_now(&usage);
}

static struct totals_record profiler_totals(const fw_profiler *profiler)
{
    struct totals_record totals = profiler->used;
    if (profiler->is_running) {
        struct totals_record now = process_totals();
        totals.time = now.time;
        totals.user_time += now.user_time - profiler->at_start.user_time;
        totals.system_time += now.system_time - profiler->at_start.system_time;
    }
    totals.time = MAX(totals.time, profiler->start.time);
    totals.lost_samples = atomic_load(&profiler->ring_state.lost_samples);
    totals.is_final = !profiler->is_running;
    return totals;
}

static fw_status refuse_inherited(fw_error *error)
{
    return FAIL(error, FW_ERROR_ARGUMENT,
                "the profiler belongs to the parent process; destroy it and create another");
}

fw_status fw_profiler_start(fw_profiler *profiler, fw_error *error)
{
    if (profiler->is_inherited)
        return refuse_inherited(error);
    fw_status status = FW_OK;
    pthread_mutex_lock(&profiler->lock);
    if (!profiler->is_running) {
        profiler->at_start = process_totals();
        status = watcher_start(&profiler->watcher, &profiler->ring, profiler->settings, error);
        profiler->is_running = status == FW_OK;
    }
    pthread_mutex_unlock(&profiler->lock);
    return status;
}

void fw_profiler_stop(fw_profiler *profiler)
{
    if (profiler->is_inherited)
        return;
    pthread_mutex_lock(&profiler->lock);
    if (profiler->is_running) {
        watcher_stop(&profiler->watcher);
        profiler->used = profiler_totals(profiler);
        profiler->is_running = false;
    }
    pthread_mutex_unlock(&profiler->lock);
}

static bool drain_to(fw_profiler *profiler, struct sink sink)
{
    if (!profiler->has_begun && !stream_begin(sink, &profiler->start))
        return false;
    profiler->has_begun = true;
    struct record totals = {RECORD_TOTALS, .totals = profiler_totals(profiler)};
    return ring_drain(&profiler->reader, sink) && stream_write(sink, &totals);
}

fw_status fw_profiler_drain(fw_profiler *profiler, fw_profiler_write *write, void *context,
                            fw_error *error)
{
    if (profiler->is_inherited)
        return refuse_inherited(error);
    pthread_mutex_lock(&profiler->lock);
    bool has_failed = profiler->has_failed || !drain_to(profiler, (struct sink){write, context});
    profiler->has_failed = has_failed;
    pthread_mutex_unlock(&profiler->lock);
    return has_failed
               ? FAIL(error, FW_ERROR_SYSTEM, "a write of the profile failed, so it ends there")
               : FW_OK;
}

void fw_profiler_label_thread(const char *label)
{
    thread_label_set(label);
    if (fw_agent_label_thread)
        fw_agent_label_thread(label);
}
