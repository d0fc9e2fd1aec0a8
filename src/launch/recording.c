#include "launch/recording.h"

#include <errno.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "base/vector.h"
#include "capture/ring.h"
#include "launch/inject.h"
#include "launch/perf_map.h"
#include "launch/preflight.h"
#include "sample/clocks.h"

enum {
    SHORTEST_DRAIN_INTERVAL = 10000000,
    PERF_MAP_INTERVAL = 40000000, /* how well the times of a perf map's lines are known */
    LONGEST_DRAIN_INTERVAL = 250000000,
    LARGE_SAMPLE_SIZE = 2048,
};

#define NO_SAMPLER                                                                                 \
    "the sampler cannot be loaded into it; start it and use `record -p`, or let it sample itself " \
    "through <framewright/profile.h>"

struct recording {
    struct start_record start;
    struct spool *spool;
    bool has_agent;      /* some process has described itself */
    bool has_large_code; /* its pieces come only as fast as they are drained */
    VECTOR(struct perf_map) maps;
    struct ring_reader reader;
};

static void follow_perf_map(struct recording *recording, const struct foreign_code_record *code)
{
    struct perf_map map = {.process = code->process,
                           .pid = (uint32_t)code->pid,
                           .not_before = recording->start.unix_time,
                           .last_look = recording->start.time};
    if (!vector_push(&recording->maps, map))
        spool_note(recording->spool, "a perf map was not read: out of memory");
}

/* The ring hands over whole records. */
static bool take_records(void *context, const void *data, size_t size)
{
    struct recording *recording = context;
    struct reader reader = reader_of((struct bytes){data, size});
    struct record record;
    struct fault fault;
    while (reader_left(&reader) > 0 && record_read(&reader, &record, &fault)) {
        recording->has_agent |= record.type == RECORD_PROCESS;
        recording->has_large_code |= record.type == RECORD_GENERATED && record.generated.offset > 0;
        if (record.type == RECORD_FOREIGN_CODE)
            follow_perf_map(recording, &record.foreign_code);
    }
    struct sink sink = spool_sink(recording->spool);
    return sink.write(sink.context, data, size);
}

static void drain(struct recording *recording, bool is_last)
{
    ring_drain(&recording->reader, (struct sink){take_records, recording});
    for (size_t i = recording->maps.count; i-- > 0;) {
        struct perf_map *map = &recording->maps.items[i];
        bool has_ended = is_last || (kill((pid_t)map->pid, 0) != 0 && errno == ESRCH);
        perf_map_look(map, has_ended, spool_sink(recording->spool));
        if (has_ended)
            *map = recording->maps.items[--recording->maps.count];
    }
    if (recording->spool->write_error != 0)
        atomic_store(&recording->reader.ring->is_closed, true);
}

/* Waking costs more than draining, so this is as long as the ring lasts with every processor busy.
 */
static uint64_t drain_interval(uint64_t period)
{
    uint64_t samples = LANE_COUNT * LANE_SIZE / LARGE_SAMPLE_SIZE;
    uint64_t interval = samples * period / (uint64_t)get_nprocs();
    return MIN(MAX(interval, SHORTEST_DRAIN_INTERVAL), LONGEST_DRAIN_INTERVAL);
}

static uint64_t longest_wait(const struct recording *recording)
{
    return recording->has_large_code   ? SHORTEST_DRAIN_INTERVAL
           : recording->maps.count > 0 ? PERF_MAP_INTERVAL
                                       : LONGEST_DRAIN_INTERVAL;
}

static void finish(struct recording *recording, const struct child *child)
{
    struct ring *ring = recording->reader.ring;
    struct totals_record totals = totals_now(&child->usage);
    atomic_store(&ring->is_closed, true);
    drain(recording, true);
    if (recording->reader.met_corruption)
        spool_note(recording->spool,
                   "the program overwrote the sampler's buffer, and some samples were lost");
    if (!recording->has_agent)
        spool_note(recording->spool, "the sampler never started in the program");
    totals.lost_samples = atomic_load(&ring->lost_samples);
    spool_end(recording->spool, totals);
}

static struct bytes join_command(char *const *words, uint8_t buffer[MAX_COMMAND_SIZE])
{
    struct writer out = writer_of(buffer, MAX_COMMAND_SIZE);
    for (size_t i = 0; words[i]; i++) {
        if (i > 0)
            write_u8(&out, 0);
        write_bytes(&out, words[i], strnlen(words[i], out.capacity - out.size));
    }
    return writer_bytes(&out);
}

static fw_status run(struct recording *recording, const struct recording_options *options,
                     struct child_outcome *result, fw_error *error)
{
    char path[PATH_MAX];
    uint8_t command[MAX_COMMAND_SIZE];
    TRY(clocks_choose(options->frequency, options->clock, &recording->start.period, error));
    TRY(preflight_command(options->command[0], NO_SAMPLER, path, error));
    TRY(inject_agent(&recording->reader.ring, error));
    recording->reader.ring->period = recording->start.period;
    recording->reader.ring->clock = options->clock;
    if (options->clock != FW_CLOCK_TIMER)
        clocks_open_idle_perf(); /* open until this process ends */

    recording->start.command = join_command(options->command, command);
    fw_status status = spool_begin(recording->spool, &recording->start, error);
    recording->start.command = (struct bytes){0};
    TRY(status);

    struct child child;
    TRY(child_start(&child, path, options->command, 0, error));
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    uint64_t interval = drain_interval(recording->start.period);
    while (!child_wait(&child, MIN(interval, longest_wait(recording))))
        drain(recording, false);
    finish(recording, &child);
    child_deinit(&child);
    *result = child_outcome_of(&child);
    return FW_OK;
}

fw_status recording_run(const struct recording_options *options, struct spool *spool,
                        struct child_outcome *result, fw_error *error)
{
    struct recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return FAIL_MEMORY(error);
    recording->spool = spool;
    fw_status status = run(recording, options, result, error);
    if (recording->reader.ring)
        shmdt(recording->reader.ring);
    vector_deinit(&recording->maps);
    free(recording);
    return status;
}
