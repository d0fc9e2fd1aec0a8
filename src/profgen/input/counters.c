#include "profgen/input/counters.h"

#include "base/error.h"

void counters_init(struct counters *counters, struct source *source)
{
    *counters = (struct counters){.source = source};
    counters_context(counters, &(id_list){0});
}

void counters_deinit(struct counters *counters)
{
    interner_deinit(&counters->frames);
    vector_deinit(&counters->contexts);
    table_deinit(&counters->table);
    free(counters->finished);
}

fw_status counters_accept(struct counters *counters, enum sample_kind kind, const char *input,
                          fw_error *error)
{
    static const char *const kinds[] = {[SAMPLES_PLAIN] = "plain samples",
                                        [SAMPLES_BRANCHES] = "branches alone",
                                        [SAMPLES_WITH_STACKS] = "branches with call stacks"};
    if (counters->kind != SAMPLES_UNKNOWN && counters->kind != kind)
        return FAIL(error, FW_ERROR_FORMAT, "%s has %s, and cannot be merged with the %s before it",
                    input, kinds[kind], kinds[counters->kind]);
    counters->kind = kind;
    return FW_OK;
}

uint32_t counters_context(struct counters *counters, const id_list *frames)
{
    uint32_t context = intern(&counters->frames, context_key(frames));
    EXTEND_TO(&counters->contexts, context);
    return context;
}

void counters_absorb(struct counters *counters, struct counters *other)
{
    if (counters->table.count < other->table.count) {
        struct counters smaller = *counters;
        *counters = *other;
        counters->kind = smaller.kind;
        *other = smaller;
    }
    uint32_t *numbers = NEW_ARRAY(uint32_t, other->contexts.count);
    for (uint32_t i = 0; i < other->contexts.count; i++) {
        id_list frames = counters_frames(other, i);
        numbers[i] = counters_context(counters, &frames);
    }
    FOR_EACH_ENTRY (entry, &other->table)
        counters_add(counters, numbers[entry->key.a], entry->key.b,
                     (struct count){entry->key.c, entry->key.d, entry->count});
    free(numbers);
}

static struct count_list *list_of(const struct counters *counters, struct key key)
{
    struct context *context = &counters->contexts.items[key.a];
    return key.b == COUNTED_RANGE ? &context->ranges : &context->branches;
}

static struct count *place_list(struct count_list *list, struct count *room)
{
    size_t size = list->count;
    *list = (struct count_list){room, 0};
    return room + size;
}

void counters_finish(struct counters *counters)
{
    FOR_EACH_ENTRY (entry, &counters->table)
        list_of(counters, entry->key)->count++;
    struct count *room = counters->finished = NEW_ARRAY(struct count, counters->table.count);
    FOR_EACH (context, &counters->contexts)
        room = place_list(&context->branches, place_list(&context->ranges, room));
    FOR_EACH_ENTRY (entry, &counters->table) {
        struct count_list *list = list_of(counters, entry->key);
        list->items[list->count++] = (struct count){entry->key.c, entry->key.d, entry->count};
    }
    table_deinit(&counters->table);
}
