#include "launch/recording.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "launch/agent_calls.h"
#include "launch/held_clocks.h"
#include "launch/perf_map.h"
#include "launch/supervisor.h"

enum {
    PAUSE_US = 200,
    PERF_MAP_INTERVAL = 40 * NS_PER_MS, /* how well the times of a perf map's lines are known */
    SAVE_INTERVAL = 250 * NS_PER_MS,    /* an agent wakes us sooner if the ring fills */
};

#define NO_SAMPLER                                                                                 \
    "the sampler cannot be loaded into it; start it and use `record -p`, or let it sample itself " \
    "through <framewright/profile.h>"

struct recording {
    struct start_record start;
    struct spool *spool;
    bool has_agent;        /* some process has described itself */
    bool met_ended_thread; /* one that had asked for a clock since the last pause */
    VECTOR(struct perf_map) maps;
    struct held_clocks clocks;
    uint64_t last_save;
    struct supervisor supervisor;
};

static void note(void *context, const char *text)
{
    spool_note(((struct recording *)context)->spool, "%s", text);
}

static void follow_perf_map(struct recording *recording, const struct foreign_code_record *code)
{
    struct perf_map map = {.process = code->process,
                           .pid = (uint32_t)code->pid,
                           .not_before = recording->start.unix_time,
                           .last_look = recording->start.time};
    if (!vector_push(&recording->maps, map))
        note(recording, "a perf map was not read: out of memory");
}

static void take_record(void *context, const struct record *record, struct bytes encoded)
{
    struct recording *recording = context;
    recording->has_agent |= record->type == RECORD_PROCESS;
    if (record->type == RECORD_FOREIGN_CODE)
        follow_perf_map(recording, &record->foreign_code);
    struct sink sink = spool_sink(recording->spool);
    sink.write(sink.context, encoded.data, encoded.size);
}

static void complete_module(struct recording *recording, const struct request_record *request,
                            struct peer peer)
{
    struct reader reader = reader_of(request->data);
    struct record record;
    struct fault fault;
    if (!record_read(&reader, &record, &fault) || record.type != RECORD_MODULE)
        return;
    record.module.path = request->text;
    kept_files_claim(recording->supervisor.files, peer, request->value, &record.module);
    spool_write(recording->spool, &record);
}

static void take_request(void *context, const struct request_record *request)
{
    struct recording *recording = context;
    struct peer peer = peers_identify(&recording->supervisor.peers, request);
    recording->met_ended_thread |= request->kind == REQUEST_CLOCK && peer.pid != 0 && peer.tid == 0;
    if (request->kind == REQUEST_CLOCK)
        held_clocks_supply(&recording->clocks, peer, (uint32_t)request->value);
    else if (request->kind == REQUEST_MODULE)
        complete_module(recording, request, peer);
}

static void leave(void *context, struct peer peer)
{
    held_clocks_drop(&((struct recording *)context)->clocks, peer.pid);
}

static const struct supervisor_role recorder = {.agent_calls = calls_when_recording,
                                                .unwatched = "runs unsampled",
                                                .note = note,
                                                .take_record = take_record,
                                                .take_request = take_request,
                                                .leave = leave};

static void look_at_perf_maps(struct recording *recording, uint64_t now, bool is_last)
{
    for (size_t i = recording->maps.count; i-- > 0;) {
        struct perf_map *map = &recording->maps.items[i];
        if (!is_last && now - map->last_look < PERF_MAP_INTERVAL / 2)
            continue;
        bool has_ended = is_last || (kill((pid_t)map->pid, 0) != 0 && errno == ESRCH);
        perf_map_look(map, has_ended, spool_sink(recording->spool));
        if (has_ended)
            *map = recording->maps.items[--recording->maps.count];
    }
}

static void serve(struct recording *recording)
{
    struct supervisor *supervisor = &recording->supervisor;
    while (supervisor_serve(supervisor,
                            recording->maps.count > 0 ? PERF_MAP_INTERVAL : SAVE_INTERVAL)) {
        /* Threads that end this fast gain nothing from a clock, and waking us slows them down. */
        if (recording->met_ended_thread)
            usleep(PAUSE_US);
        recording->met_ended_thread = false;
        uint64_t now = clock_now(CLOCK_MONOTONIC);
        look_at_perf_maps(recording, now, false);
        if (now - recording->last_save >= SAVE_INTERVAL / 2) {
            recording->last_save = now;
            spool_save(recording->spool);
        }
        if (recording->spool->write_error != 0)
            supervisor_close(supervisor);
    }
}

static void finish(struct recording *recording)
{
    struct supervisor *supervisor = &recording->supervisor;
    struct totals_record totals = totals_now(&supervisor->child.usage);
    supervisor_close(supervisor);
    look_at_perf_maps(recording, 0, true);
    if (supervisor->has_offered_agent && !recording->has_agent)
        note(recording, "the sampler never started in the program");
    totals.lost_samples = atomic_load(&supervisor->shared.channel.memory->ring.lost_samples);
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
    struct supervisor *supervisor = &recording->supervisor;
    struct held_clocks *clocks = &recording->clocks;
    TRY(perf_clock_choose(options->frequency, options->clock, &clocks->period, &clocks->window,
                          error));
    recording->start.period = clocks->period;
    supervisor_settings(supervisor)->period = (uint32_t)clocks->period;
    supervisor_settings(supervisor)->perf_window = clocks->window;
    if (clocks->window > 0) /* while one is open, no clock waits for the kernel to switch perf on */
        perf_clock_open(0, NS_PER_SECOND);

    uint8_t command[MAX_COMMAND_SIZE];
    recording->start.command = join_command(options->command, command);
    fw_status status = spool_begin(recording->spool, &recording->start, error);
    recording->start.command = (struct bytes){0};
    TRY(status);
    clocks->random = recording->start.time;

    TRY(supervisor_start(supervisor, options->command, NO_SAMPLER, error));
    serve(recording);
    finish(recording);
    child_deinit(&supervisor->child);
    *result = child_outcome_of(&supervisor->child);
    return FW_OK;
}

fw_status recording_run(const struct recording_options *options, struct spool *spool,
                        struct kept_files *files, struct child_outcome *result, fw_error *error)
{
    struct recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return FAIL_MEMORY(error);
    recording->spool = spool;
    fw_status status = supervisor_init(&recording->supervisor, &recorder, recording, files, error);
    if (status == FW_OK)
        status = run(recording, options, result, error);
    held_clocks_deinit(&recording->clocks);
    supervisor_deinit(&recording->supervisor);
    vector_deinit(&recording->maps);
    free(recording);
    return status;
}
