#include "profgen/generate/generate.h"

#include "profgen/binary/discriminators.h"
#include "profgen/common/counts.h"

struct marking {
    const struct functions *functions;
    bool *is_touched;        /* by name */
    const struct part *last; /* counts of one context lie close together */
};

/* False if no function is there. */
static bool mark(struct marking *marking, place at)
{
    if (marking->last && at >= marking->last->start && at < marking->last->end)
        return true;
    const struct part *part = functions_part_at(marking->functions, at);
    if (part) {
        marking->is_touched[part->function] = true;
        marking->last = part;
    }
    return part;
}

static void mark_ranges(struct generation *generation, struct marking *marking, uint32_t context)
{
    const struct profile *profile = &generation->profile;
    FOR_EACH (range, &generation->counters->contexts.items[context].ranges) {
        count_add(&generation->runs, range->count);
        if (!mark(marking, range->from))
            count_add(&generation->runs_without_source, range->count);
        else if (context == EMPTY_CONTEXT && profile->has_contexts && !profile->has_probes)
            count_add(&generation->runs_without_context, range->count);
    }
}

static void list_functions(struct generation *generation)
{
    const struct counters *counters = generation->counters;
    const struct functions *functions = &generation->binary->functions;
    struct marking marking = {functions, NEW_ARRAY(bool, functions->by_name.count), NULL};
    for (uint32_t i = 0; i < counters->contexts.count; i++) {
        id_list frames =
            generation->profile.has_probes ? counters_frames(counters, i) : (id_list){0};
        FOR_EACH (call, &frames)
            mark(&marking, *call);
        mark_ranges(generation, &marking, i);
        FOR_EACH (branch, &counters->contexts.items[i].branches) {
            mark(&marking, branch->to);
            mark(&marking, branch->from);
        }
    }
    for (name_id name = 0; name < functions->by_name.count; name++) {
        if (marking.is_touched[name])
            PUSH(&generation->functions, name);
    }
    free(marking.is_touched);
}

fw_status generation_init(struct generation *generation, const struct counters *counters,
                          fw_error *error)
{
    struct binary *binary = counters->source->binary;
    *generation =
        (struct generation){.counters = counters, .source = counters->source, .binary = binary};
    struct profile *profile = &generation->profile;
    tree_init(&profile->tree, &binary->names);
    profile->has_contexts = counters->kind == SAMPLES_WITH_STACKS;
    profile->has_fs_discriminators = binary->code.has_fs_discriminators;
    /* Few plain samples hit the very instruction that has a probe. */
    profile->has_probes = binary->has_probes &&
                          (counters->kind != SAMPLES_PLAIN || binary->options->ignores_branches);
    generation->source->skips_lines = profile->has_probes;
    list_functions(generation);
    return profile->has_probes
               ? probes_read(&generation->probes, binary, &generation->functions, error)
               : FW_OK;
}

void generation_deinit(struct generation *generation)
{
    tree_deinit(&generation->profile.tree);
    probes_deinit(&generation->probes);
    vector_deinit(&generation->functions);
}

void generation_count_line(const struct generation *generation, struct samples *samples,
                           location line, uint64_t count)
{
    const struct code *code = &generation->binary->code;
    uint64_t *known = samples_line(samples, base_location(code, line));
    if (generation->counters->kind == SAMPLES_PLAIN) {
        count_add(known, count);
        return;
    }
    count = count_product(count, duplication_factor(code, line));
    *known = MAX(*known, count);
}
