#include "report/load.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "capture/stream.h"
#include "codemap/description.h"
#include "report/commands.h"
#include "report/definitions.h"
#include "report/torn_tail.h"

#define UNNAMED_CODE "[unnamed code]"

/* Beyond what any recording reaches, and small enough that sums of them fit in 63 bits. */
#define MAX_TOTAL_WEIGHT ((uint64_t)1 << 62)

struct loader {
    const struct raw_profile *raw;
    struct profile *profile;
    struct definitions definitions;
    struct interner tally_keys;
    struct load_options options;
    size_t offset; /* of the record at hand */
    fw_error *error;
    struct sample_frame frames[MAX_SAMPLE_DEPTH];
    /* The sample before, outermost first. The next one mostly begins the same way. */
    struct step {
        struct sample_frame frame;
        uint32_t caller, stack;
    } path[MAX_SAMPLE_DEPTH];
};

static fw_status fail_here(const struct loader *loader, const char *cause)
{
    return FAIL_AT(loader->error, loader->offset, "%s: offset %zu: %s", loader->raw->name,
                   loader->offset, cause);
}

static bool push_location(struct profile *profile, struct location_key key, uint32_t *stack)
{
    struct stack node = {*stack, interner_add(&profile->locations, KEY_OF(key))};
    *stack = interner_add(&profile->stacks, KEY_OF(node));
    return key.name != NO_INDEX && node.location != NO_INDEX && *stack != NO_INDEX;
}

static bool push_label(struct profile *profile, enum code_kind kind, const char *label,
                       uint32_t *stack)
{
    struct location_key key = {.module = NO_INDEX,
                               .code = NO_INDEX,
                               .name = profile_add_text(profile, bytes_of_string(label)),
                               .kind = (uint16_t)kind};
    return push_location(profile, key, stack);
}

/* The key's address is an offset in the function. */
static bool push_published(struct profile *profile, struct location_key key, uint32_t *stack)
{
    struct description description;
    if (key.code == NO_INDEX ||
        !description_open(profile->code.items[key.code].bytes, &description))
        return push_label(profile, CODE_GENERATED, UNNAMED_CODE, stack);
    key.address += profile->code.items[key.code].start;
    key.module = NO_INDEX;
    key.kind =
        description.header.flags & DESCRIPTION_INTERPRETED ? CODE_INTERPRETED : CODE_GENERATED;
    return push_location(profile, key, stack);
}

static bool push_frame(struct loader *loader, struct sample_frame frame, uint64_t process,
                       uint64_t time, uint32_t *stack)
{
    struct location_key key = {.address = frame.address - !(frame.flags & FRAME_EXACT),
                               .module = definitions_module(&loader->definitions, frame.module),
                               .code = NO_INDEX,
                               .is_guessed = (frame.flags & FRAME_GUESSED) != 0};
    if (frame.flags & FRAME_GENERATED) {
        key.code = generated_index_find(&loader->definitions.generated, process, frame.serial);
        return push_published(loader->profile, key, stack);
    }
    if (key.module == NO_INDEX) {
        const struct code_record *code =
            code_index_find(&loader->definitions.code, process, key.address, time);
        key.kind = CODE_GENERATED;
        key.name = profile_add_text(loader->profile, code && code->name.size > 0
                                                         ? code->name
                                                         : bytes_of_string(UNNAMED_CODE));
    }
    return push_location(loader->profile, key, stack);
}

static bool is_same_step(const struct step *step, struct sample_frame frame, uint32_t caller)
{
    /* The name of generated code depends on the process and the time. */
    return frame.module != NO_MODULE && !(frame.flags & FRAME_GENERATED) &&
           step->frame.module == frame.module && step->frame.address == frame.address &&
           step->frame.flags == frame.flags && step->caller == caller;
}

/* NO_INDEX if memory ran out. */
static uint32_t add_stack(struct loader *loader, const struct sample_record *sample,
                          uint32_t thread, size_t depth)
{
    struct profile *profile = loader->profile;
    uint64_t process = profile->processes.items[profile->threads.items[thread].process].id;
    uint32_t stack = NO_INDEX;
    if ((sample->end != FW_END_OUTERMOST || depth == 0) &&
        !push_label(profile, CODE_MISSING, "[incomplete stack]", &stack))
        return NO_INDEX;
    for (size_t i = 0; i < depth; i++) {
        struct sample_frame frame = loader->frames[depth - 1 - i];
        struct step *step = &loader->path[i];
        if (!is_same_step(step, frame, stack)) {
            *step = (struct step){frame, stack, stack};
            if (!push_frame(loader, frame, process, sample->time, &step->stack))
                return NO_INDEX;
        }
        stack = step->stack;
    }
    if ((sample->flags & SAMPLE_IN_KERNEL) && !push_label(profile, CODE_KERNEL, "[kernel]", &stack))
        return NO_INDEX;
    return stack;
}

static fw_status read_frames(struct loader *loader, struct bytes encoded, size_t *depth)
{
    struct reader reader = reader_of(encoded);
    uint32_t module = NO_MODULE;
    bool is_guessed = false;
    for (*depth = 0; reader_left(&reader) > 0; ++*depth) {
        if (*depth == MAX_SAMPLE_DEPTH)
            return fail_here(loader, "a sample has more frames than the limit of 4096");
        loader->frames[*depth] = frame_read(&reader, module);
        module = loader->frames[*depth].module;
        is_guessed |= loader->frames[*depth].flags & FRAME_GUESSED;
    }
    loader->profile->counts.guessed_samples += is_guessed;
    return reader.failed ? fail_here(loader, "a sample ends inside a frame") : FW_OK;
}

static void count_sample(struct profile *profile, const struct sample_record *sample,
                         struct tally *tally)
{
    struct profile_counts *counts = &profile->counts;
    tally->samples++;
    tally->weight += sample->weight;
    profile->threads.items[tally->thread].samples++;
    profile->threads.items[tally->thread].weight += sample->weight;
    counts->samples++;
    counts->weight += sample->weight;
    counts->ends[sample->end < WALK_END_COUNT ? sample->end : FW_END_NONE]++;
    if (sample->flags & SAMPLE_IN_KERNEL) {
        counts->kernel_samples++;
        counts->kernel_weight += sample->weight;
    }
    if (!profile->totals.is_final)
        profile->totals.time = MAX(profile->totals.time, sample->time);
}

static fw_status take_sample(struct loader *loader, const struct record *record)
{
    if (record->type != RECORD_SAMPLE)
        return FW_OK;
    const struct sample_record *sample = &record->sample;
    struct profile *profile = loader->profile;
    size_t depth;
    TRY(read_frames(loader, sample->frames, &depth));
    if (sample->weight > MAX_TOTAL_WEIGHT - profile->counts.weight)
        return fail_here(loader, "a sample stands for more than a century");

    uint32_t thread = definitions_thread(&loader->definitions, profile, sample->thread);
    uint32_t stack = thread == NO_INDEX ? NO_INDEX : add_stack(loader, sample, thread, depth);
    const uint32_t key[] = {thread, stack};
    uint32_t tally = stack == NO_INDEX ? NO_INDEX : interner_add(&loader->tally_keys, KEY_OF(key));
    struct timed_sample timed = {thread, stack, sample->time, sample->weight};
    if (tally == NO_INDEX ||
        (loader->options.with_timeline && !vector_push(&profile->timeline, timed)) ||
        (tally == profile->tallies.count &&
         !vector_push(&profile->tallies, (struct tally){.thread = thread, .stack = stack})))
        return FAIL_MEMORY(loader->error);
    count_sample(profile, sample, &profile->tallies.items[tally]);
    return FW_OK;
}

static fw_status take_definition(struct loader *loader, const struct record *record)
{
    bool has_begun = loader->profile->start.period != 0;
    if (has_begun && record->type == RECORD_START)
        return fail_here(loader, "a second start record");
    if (!has_begun && (record->type != RECORD_START || record->start.period == 0))
        return fail_here(loader, "the first record is not a start record with a period");
    if (record->type == RECORD_SAMPLE) /* the profiler was started again */
        loader->profile->totals.is_final = false;
    return definitions_add(&loader->definitions, loader->profile, record)
               ? FW_OK
               : FAIL_MEMORY(loader->error);
}

/* Leaves `loader->offset` after the last whole record. */
static fw_status for_each_record(struct loader *loader, struct reader reader,
                                 fw_status (*take)(struct loader *, const struct record *))
{
    size_t released = 0;
    for (loader->offset = reader.offset; !record_is_cut_short(reader);
         loader->offset = reader.offset) {
        if (begins_another_profile(reader))
            return fail_here(loader, "another profile begins here; report each on its own");
        struct record record;
        struct fault fault;
        if (!record_read(&reader, &record, &fault))
            return fail_here(loader, fault.cause);
        TRY(take(loader, &record));
        raw_profile_release(loader->raw, reader.offset, &released);
    }
    return FW_OK;
}

static int compare_timed_samples(const void *left, const void *right)
{
    const struct timed_sample *a = left;
    const struct timed_sample *b = right;
    return THREE_WAY(a->thread, b->thread) ?: THREE_WAY(a->time, b->time);
}

/* `end` is the offset after the last record that was read. */
static bool note_tail(struct profile *profile, const struct raw_profile *raw, size_t end)
{
    size_t unread = raw->contents.size - end;
    if (unread == 0 && profile->totals.is_final)
        return true;
    if (profile->totals.is_final)
        return profile_add_note(profile,
                                "%s has a whole profile up to offset %zu; the %zu bytes after it "
                                "are cut short or damaged, and were not read",
                                raw->name, end, unread);
    if (unread == 0)
        return profile_add_note(
            profile, "%s is cut short at offset %zu: this is only the start of the profile",
            raw->name, end);
    return profile_add_note(profile,
                            "%s is cut short at offset %zu: this is only the start of the profile; "
                            "the %zu bytes from there on are incomplete or damaged",
                            raw->name, end, unread);
}

static fw_status load(struct loader *loader)
{
    struct profile *profile = loader->profile;
    const struct raw_profile *raw = loader->raw;
    struct reader reader;
    TRY(stream_open(raw->name, raw->contents, &reader, loader->error));
    reader = reader_between(raw->contents, reader.offset, intact_size(raw, reader));
    TRY(for_each_record(loader, reader, take_definition));
    if (profile->start.period == 0)
        return fail_here(loader, "the file ends before its first record does");
    if (!note_tail(profile, raw, loader->offset))
        return FAIL_MEMORY(loader->error);

    code_index_finish(&loader->definitions.code);
    if (!generated_index_finish(&loader->definitions.generated, profile) ||
        !profile_name_commands(profile, loader->options.with_arguments))
        return FAIL_MEMORY(loader->error);
    TRY(for_each_record(loader, reader, take_sample));
    vector_sort(&profile->timeline, compare_timed_samples);
    return FW_OK;
}

fw_status profile_load(struct profile *profile, const struct raw_profile *raw,
                       struct load_options options, fw_error *error)
{
    struct loader *loader = calloc(1, sizeof *loader);
    if (!loader)
        return FAIL_MEMORY(error);
    loader->raw = raw;
    loader->profile = profile;
    loader->options = options;
    loader->error = error;
    fw_status status = load(loader);
    definitions_deinit(&loader->definitions);
    interner_deinit(&loader->tally_keys);
    free(loader);
    return status;
}
