#include "profgen/input/script.h"

#include <pthread.h>

#include "base/error.h"
#include "profgen/common/parallel.h"
#include "profgen/input/attribute.h"
#include "profgen/input/chunk_reader.h"

/* A replay may always hold this many steps, and else as many as there are counts. So memory follows
 * the contexts, and not the stacks, of which recursion makes ever new ones. */
enum { LEAST_STEP_LIMIT = 150000 };

struct reading {
    struct chunks chunks;
    pthread_mutex_t chunks_lock;
    struct source *source;
    struct counters *counters;
    pthread_mutex_t counters_lock;
    struct chunk_reader *readers;
    size_t reader_count;
};

/* `known` is how many of the events the reader has had. */
static bool take_chunk(struct reading *reading, struct chunk_reader *reader, uint32_t line_count,
                       size_t *known)
{
    pthread_mutex_lock(&reading->chunks_lock);
    if (line_count > 0)
        reading->chunks.line_counts.items[reader->chunk.number] = line_count;
    bool has_chunk = chunks_next(&reading->chunks, &reader->chunk);
    const event_list *events = &reading->chunks.events->list;
    for (; has_chunk && *known < events->count; ++*known)
        PUSH(&reader->events, events->items[*known]);
    pthread_mutex_unlock(&reading->chunks_lock);
    return has_chunk;
}

/* Only contexts of lines need the source, which one thread uses at a time. Others are worked out
 * apart. Returns the number of counts. */
static size_t empty_replay(struct reading *reading, struct chunk_reader *reader)
{
    bool has_contexts = reader->chunk.kind == SAMPLES_WITH_STACKS &&
                        !reader->counter.binary->options->ignores_stacks;
    bool needs_source = has_contexts && !reader->counter.binary->has_probes;
    struct counters own;
    counters_init(&own, reading->source);
    if (!needs_source)
        attribute_steps(&own, &reader->counter.replay, has_contexts);
    pthread_mutex_lock(&reading->counters_lock);
    if (needs_source)
        attribute_steps(reading->counters, &reader->counter.replay, has_contexts);
    counters_absorb(reading->counters, &own);
    size_t count = reading->counters->table.count;
    pthread_mutex_unlock(&reading->counters_lock);
    counters_deinit(&own);
    replay_clear(&reader->counter.replay);
    return count;
}

static void read_chunks(void *context, size_t index)
{
    struct reading *reading = context;
    struct chunk_reader *reader = &reading->readers[index];
    const struct replay *replay = &reader->counter.replay;
    size_t limit = LEAST_STEP_LIMIT;
    size_t known = 0;
    for (uint32_t line_count = 0; take_chunk(reading, reader, line_count, &known);) {
        line_count = chunk_reader_run(reader);
        if (MAX(replay->steps.count, replay->stacks.count) > limit) {
            size_t share = empty_replay(reading, reader) / reading->reader_count;
            limit = MAX(share, LEAST_STEP_LIMIT);
        }
    }
    empty_replay(reading, reader);
}

static void gather(struct reading *reading, const struct sample_counter *counter,
                   struct tally *tally)
{
    tally_merge(tally, &counter->tally);
    if (reading->chunks.kind <= SAMPLES_PLAIN) {
        tally_merge(tally, &counter->plain_tally);
        FOR_EACH_ENTRY (entry, &counter->plain_counts)
            counters_add(reading->counters, EMPTY_CONTEXT, COUNTED_RANGE,
                         (struct count){entry->key.a, entry->key.a, entry->count});
        return;
    }
    for (size_t i = SAMPLE_USED; i <= DROPPED_UNREADABLE; i++) {
        struct tally dropped = {0};
        dropped.of[DROPPED_WITHOUT_BRANCHES] = counter->plain_tally.of[i];
        tally_merge(tally, &dropped);
    }
}

static fw_status finish(struct reading *reading, struct tally *tally, fw_error *error)
{
    const struct chunks *chunks = &reading->chunks;
    if (chunks->status != FW_OK)
        return FAIL(error, chunks->status, "%s", chunks->error.message);
    tally_merge(tally, &chunks->tally);
    tally_name_file(tally, chunks->name);
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        tally->of[i].first = chunks_line_of(chunks, tally->of[i].first);
    enum sample_kind kind = chunks->kind ?: SAMPLES_PLAIN;
    if (kind == SAMPLES_WITH_STACKS && chunks->events->binary->options->ignores_stacks)
        kind = SAMPLES_BRANCHES;
    return tally->of[SAMPLE_USED].count > 0
               ? counters_accept(reading->counters, kind, chunks->name, error)
               : FW_OK;
}

fw_status script_read(int fd, const char *name, struct events *events, struct counters *counters,
                      struct tally *tally, fw_error *error)
{
    size_t count = (size_t)events->binary->options->threads;
    struct reading reading = {.chunks_lock = PTHREAD_MUTEX_INITIALIZER,
                              .source = counters->source,
                              .counters = counters,
                              .counters_lock = PTHREAD_MUTEX_INITIALIZER,
                              .readers = NEW_ARRAY(struct chunk_reader, count),
                              .reader_count = count};
    chunks_init(&reading.chunks, fd, name, events);
    for (size_t i = 0; i < count; i++)
        chunk_reader_init(&reading.readers[i], events->binary);
    parallel_for(count, count, read_chunks, &reading);
    for (size_t i = 0; i < count; i++) {
        gather(&reading, &reading.readers[i].counter, tally);
        chunk_reader_deinit(&reading.readers[i]);
    }
    fw_status status = finish(&reading, tally, error);
    free(reading.readers);
    chunks_deinit(&reading.chunks);
    return status;
}
