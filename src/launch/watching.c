/* Each round looks at every thread. One that is caught running stands for the CPU time that it has
 * used since it was last caught. */
#include "launch/watching.h"

#include <errno.h>
#include <signal.h>

#include "base/error.h"
#include "base/kernel.h"
#include "launch/watched_thread.h"

enum {
    DEFAULT_FREQUENCY = 99,
    REFRESH_INTERVAL = NS_PER_SECOND,
    PERF_MAP_INTERVAL = 40 * NS_PER_MS,
    LAST_PATIENCE = 100 * NS_PER_MS,
};

struct watching {
    struct watch watch;
    struct process *process;
    const struct watching_options *options;
    struct start_record start;
    VECTOR(struct watched_thread) threads;
    uint64_t listed_at, refreshed_at;
    struct perf_map map;
    struct proc_times first, last;
    sigset_t endings;
};

static struct bytes command_of(const struct process *process)
{
    size_t size = process->command_size;
    return (struct bytes){process->command, size - (size > 0 && process->command[size - 1] == 0)};
}

struct perf_map perf_map_of(const struct process *process)
{
    struct proc_times times = {0};
    proc_read_times(process->pid, &times);
    return (struct perf_map){.pid = process->status.own_pid,
                             .root = process->root,
                             .owner = process->status.uid,
                             .not_before = times.start,
                             .last_look = clock_now(CLOCK_MONOTONIC)};
}

static void look_at_perf_map(struct watching *watching, bool is_last)
{
    struct remote_walker *walker = &watching->watch.walker;
    if (walker->has_foreign_code)
        perf_map_look(&watching->map, is_last, spool_sink(walker->spool));
}

static void begin_process(struct watching *watching)
{
    struct remote_walker *walker = &watching->watch.walker;
    const struct process *process = watching->process;
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    look_at_perf_map(watching, true);
    watching->watch.execs = process->execs;
    walker->process_id = ++walker->last_id;
    walker->has_foreign_code = false;
    watching->map = perf_map_of(process);
    watching->map.process = walker->process_id;
    spool_write(walker->spool,
                &(struct record){RECORD_PROCESS, .process = {walker->process_id, now, process->pid,
                                                             command_of(process)}});
    for (size_t i = 0; i < watching->threads.count; i++)
        watched_thread_forget(&watching->threads.items[i]);
}

static struct watched_thread *find_thread(struct watching *watching, uint32_t tid)
{
    size_t count = vector_upper_bound(&watching->threads, tid, tid);
    struct watched_thread *thread = count > 0 ? &watching->threads.items[count - 1] : NULL;
    return thread && thread->tid == tid ? thread : NULL;
}

static fw_status add_thread(struct watching *watching, uint32_t tid, fw_error *error)
{
    if (!vector_reserve(&watching->threads, watching->threads.count + 1))
        return FAIL_MEMORY(error);
    struct watched_thread thread;
    struct proc_status status;
    int number = watched_thread_open(&thread, &watching->watch, tid, watching->listed_at);
    if (number == 0) {
        size_t index = vector_upper_bound(&watching->threads, tid, tid);
        vector_splice(&watching->threads, index, 0, 1);
        watching->threads.items[index] = thread;
        return FW_OK;
    }
    watched_thread_close(&thread);
    if (number == EMFILE)
        return FAIL(error, FW_ERROR_SYSTEM,
                    "each thread takes three descriptors: raise `ulimit -Hn`");
    if (!proc_read_status(watching->process->pid, tid, &status) || proc_has_ended(&status))
        return FW_OK;
    return number == ENOENT ? FAIL(error, FW_ERROR_UNSUPPORTED,
                                   "/proc/%u/task/%u lacks `syscall` or `schedstat`",
                                   watching->process->pid, tid)
                            : process_refusal(watching->process, tid, number, error);
}

static fw_status add_new_threads(struct watching *watching, fw_error *error)
{
    struct process *process = watching->process;
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    process_list_threads(process);
    for (size_t i = 0; i < process->tids.count; i++) {
        if (!find_thread(watching, process->tids.items[i]))
            TRY(add_thread(watching, process->tids.items[i], error));
    }
    watching->listed_at = now;
    return FW_OK;
}

/* It returns early if no thread has been asked to stop. */
static void take_stops(struct watching *watching, uint64_t deadline)
{
    for (struct stop stop; tracer_await(deadline, &stop);) {
        struct watched_thread *thread = find_thread(watching, stop.tid);
        if (thread)
            watched_thread_take_stop(thread, &watching->watch, &stop);
        else
            tracer_release(stop.tid);
    }
}

static void look_at_threads(struct watching *watching)
{
    for (size_t i = watching->threads.count; i-- > 0;) {
        struct watched_thread *thread = &watching->threads.items[i];
        if (!watched_thread_look(thread, &watching->watch)) {
            watched_thread_close(thread);
            vector_splice(&watching->threads, i, 1, 0);
        } else if (thread->is_asked) {
            take_stops(watching, 0); /* none waits for the end of a long round */
        }
    }
}

static fw_status run_round(struct watching *watching, fw_error *error)
{
    struct remote_walker *walker = &watching->watch.walker;
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    walker->round++;
    if (now - watching->refreshed_at > REFRESH_INTERVAL) {
        watching->refreshed_at = now;
        remote_refresh(walker);
    }
    if (watching->process->execs != watching->watch.execs)
        begin_process(watching);
    if (now - watching->map.last_look > PERF_MAP_INTERVAL)
        look_at_perf_map(watching, false);
    proc_read_times(watching->process->pid, &watching->last);
    TRY(add_new_threads(watching, error));
    look_at_threads(watching);
    return watching->process->subject.is_out_of_memory ? FAIL_MEMORY(error) : FW_OK;
}

/* False if a signal has ended the recording. */
static bool wait_until(struct watching *watching, uint64_t deadline)
{
    take_stops(watching, deadline);
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    struct timespec rest = timespec_of(deadline - MIN(deadline, now));
    return sigtimedwait(&watching->endings, NULL, &rest) < 0;
}

static fw_status run_rounds(struct watching *watching, fw_error *error)
{
    struct spool *spool = watching->watch.walker.spool;
    uint64_t period = watching->start.period;
    uint64_t end = watching->options->duration ? watching->start.time + watching->options->duration
                                               : UINT64_MAX;
    TRY(add_new_threads(watching, error));
    for (uint64_t next = watching->start.time + period;
         spool->write_error == 0 && wait_until(watching, MIN(next, end)) && next <= end;) {
        TRY(run_round(watching, error));
        spool_save(spool);
        uint64_t now = clock_now(CLOCK_MONOTONIC);
        if (!process_is_alive(watching->process)) {
            spool_note(spool, "process %u ended after %.2f s of recording", watching->process->pid,
                       (double)(now - watching->start.time) / 1e9);
            break;
        }
        next = next + period > now ? next + period : now + period;
    }
    return FW_OK;
}

/* A failure keeps the samples that there are. */
static fw_status watch_process(void *context, fw_error *error)
{
    struct watching *watching = context;
    struct spool *spool = watching->watch.walker.spool;
    proc_read_times(watching->process->pid, &watching->first);
    watching->last = watching->first;
    TRY(spool_begin(spool, &watching->start, error));
    begin_process(watching);
    fw_status status = run_rounds(watching, error);
    if (status != FW_OK && watching->watch.walker.round == 0)
        return status;
    if (status != FW_OK)
        spool_note(spool, "the recording ended early: %s", error->message);
    proc_read_times(watching->process->pid, &watching->last);
    uint64_t end = clock_now(CLOCK_MONOTONIC);
    take_stops(watching, end + LAST_PATIENCE);
    look_at_perf_map(watching, true);
    const struct interner *notes = &watching->process->subject.notes;
    for (uint32_t i = 0; i < notes->keys.count; i++)
        spool_note(spool, "%s", (const char *)interner_key(notes, i));
    spool_end(spool, (struct totals_record){end, watching->last.user - watching->first.user,
                                            watching->last.system - watching->first.system,
                                            .lost_samples = watching->watch.lost_samples});
    return FW_OK;
}

static void choose_endings(sigset_t *endings)
{
    struct sigaction hangup;
    sigemptyset(endings);
    sigaddset(endings, SIGINT);
    sigaddset(endings, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(endings, SIGHUP);
}

fw_status watching_run(struct process *process, const struct watching_options *options,
                       struct spool *spool, fw_error *error)
{
    if (process_has_foreign_tracer(process))
        return process_refusal(process, process->pid, EPERM, error);
    struct watching *watching = calloc(1, sizeof *watching);
    if (!watching)
        return FAIL_MEMORY(error);
    watching->process = watching->watch.walker.process = process;
    watching->watch.walker.spool = spool;
    watching->watch.by_wall = options->by_wall;
    watching->options = options;
    watching->start.period = NS_PER_SECOND / (options->frequency ?: DEFAULT_FREQUENCY);
    watching->start.command = command_of(process);
    choose_endings(&watching->endings);
    signal(SIGXFSZ, SIG_IGN);
    fw_status status = tracer_run(watch_process, watching, error);
    for (size_t i = 0; i < watching->threads.count; i++)
        watched_thread_close(&watching->threads.items[i]);
    vector_deinit(&watching->threads);
    interner_deinit(&watching->watch.walker.announced);
    free(watching);
    return status;
}
