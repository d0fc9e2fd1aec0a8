/* The Firefox Profiler's processed format, version 55, in which each thread has its own tables. */
#include <ctype.h>

#include "report/json.h"
#include "report/writers.h"

enum { PROCESSED_VERSION = 55, GECKO_VERSION = 24, RESOURCE_LIBRARY = 1, GUID_DIGITS = 32 };

/* By code_kind. */
static const struct category {
    const char *name, *color;
} categories[] = {{"Native", "blue"},
                  {"Generated", "yellow"},
                  {"Interpreted", "green"},
                  {"Kernel", "orange"},
                  {"Other", "grey"}};

/* A table whose rows stand for some of the profile's things. */
struct subset {
    json_t *table;
    struct interner keys; /* numbered as the rows are */
};

struct thread_writer {
    const struct profile *profile;
    json_t *samples;
    struct subset strings, resources, functions, frames, stacks;
    VECTOR(uint32_t) path;
    /* For each of the profile's stacks, the last thread that used it (from 1) and its row there. */
    struct known_stack {
        uint32_t thread, row;
    } *known;
    bool has_failed;
};

/* Whether the key is new, in which case the caller adds the row. */
static bool subset_needs(struct thread_writer *writer, struct subset *subset, uint64_t key,
                         uint32_t *row)
{
    size_t count = subset->keys.keys.count;
    *row = interner_add(&subset->keys, KEY_OF(key));
    writer->has_failed |= *row == NO_INDEX;
    return *row == count;
}

#define ADD_ROW(writer, subset, ...)                                                               \
    ((writer)->has_failed |= TABLE_ADD((writer)->subset.table, __VA_ARGS__) == NO_INDEX)

static json_t *number_or_null(uint32_t number)
{
    return number ? json_integer(number) : json_null();
}

static json_t *string_row(struct thread_writer *writer, uint32_t text)
{
    uint32_t row;
    if (subset_needs(writer, &writer->strings, text, &row))
        writer->has_failed |=
            json_array_append_new(writer->strings.table, json_text(writer->profile, text)) != 0;
    return json_integer(row);
}

static json_t *resource_row(struct thread_writer *writer, uint32_t module)
{
    uint32_t row;
    if (module == NO_INDEX)
        return json_integer(-1);
    if (subset_needs(writer, &writer->resources, module, &row))
        ADD_ROW(writer, resources, json_integer(module),
                string_row(writer, writer->profile->modules.items[module].name), json_null(),
                json_integer(RESOURCE_LIBRARY));
    return json_integer(row);
}

static json_t *function_row(struct thread_writer *writer, uint32_t index)
{
    const struct profile_function *function = profile_function(writer->profile, index);
    uint32_t row;
    if (subset_needs(writer, &writer->functions, index, &row))
        ADD_ROW(writer, functions, string_row(writer, function->name), json_false(), json_false(),
                resource_row(writer, function->module),
                function->file == EMPTY_TEXT ? json_null() : string_row(writer, function->file),
                number_or_null(function->line), json_null());
    return json_integer(row);
}

static uint32_t frame_row(struct thread_writer *writer, uint32_t location, uint32_t depth)
{
    const struct profile *profile = writer->profile;
    const struct location_key *key = profile_location(profile, location);
    uint32_t index = profile->spans.items[location].first + depth;
    const struct profile_frame *frame = &profile->frames.items[index];
    /* The viewer shows a frame's line in its function's file. */
    bool has_line = frame->file == profile_function(profile, frame->function)->file;
    json_int_t address =
        key->module == NO_INDEX
            ? -1
            : (json_int_t)(key->address - profile->modules.items[key->module].record.start);
    uint32_t row;
    if (subset_needs(writer, &writer->frames, index, &row))
        ADD_ROW(writer, frames, json_integer(address), json_integer(depth), json_integer(key->kind),
                json_integer(0), function_row(writer, frame->function), json_null(),
                json_integer(0), number_or_null(has_line ? frame->line : 0),
                number_or_null(has_line ? frame->column : 0));
    return row;
}

static uint32_t push_location(struct thread_writer *writer, uint32_t prefix, uint32_t location)
{
    for (uint32_t depth = 0; depth < writer->profile->spans.items[location].count; depth++) {
        uint32_t frame = frame_row(writer, location, depth);
        uint32_t row;
        if (subset_needs(writer, &writer->stacks, (uint64_t)prefix << 32 | frame, &row))
            ADD_ROW(writer, stacks, json_integer(frame), json_index(prefix));
        prefix = row;
    }
    return prefix;
}

static uint32_t stack_row(struct thread_writer *writer, uint32_t thread, uint32_t stack)
{
    const struct profile *profile = writer->profile;
    for (; stack != NO_INDEX && writer->known[stack].thread != thread + 1;
         stack = profile_stack(profile, stack)->caller)
        writer->has_failed |= !vector_push(&writer->path, stack);
    uint32_t row = stack == NO_INDEX ? NO_INDEX : writer->known[stack].row;
    while (writer->path.count > 0) {
        stack = writer->path.items[--writer->path.count];
        row = push_location(writer, row, profile_stack(profile, stack)->location);
        writer->known[stack] = (struct known_stack){thread + 1, row};
    }
    return row;
}

static double milliseconds_in(const struct profile *profile, uint64_t time)
{
    return (double)(time - MIN(time, profile->start.time)) / 1e6;
}

static void add_samples(struct thread_writer *writer, const struct timed_sample *sample,
                        const struct timed_sample *end)
{
    uint64_t sum = 0;
    for (; sample < end && !writer->has_failed; sample++) {
        uint32_t stack = stack_row(writer, sample->thread, sample->stack);
        uint64_t periods = profile_next_periods(writer->profile, &sum, sample->weight);
        writer->has_failed |=
            TABLE_ADD(writer->samples, json_integer(stack),
                      json_real(milliseconds_in(writer->profile, sample->time)),
                      json_count(periods),
                      writer->profile->is_by_wall ? json_null()
                                                  : json_count(sample->weight / 1000)) == NO_INDEX;
    }
    writer->has_failed |=
        json_object_set_new(writer->samples, "weightType", json_string("samples")) != 0;
}

static json_t *pack_thread(struct thread_writer *writer, const struct profile_thread *thread)
{
    const struct profile *profile = writer->profile;
    const struct profile_process *process = &profile->processes.items[thread->process];
    /* The viewer tells processes and threads apart by these, and an exec keeps its ids. */
    json_t *pid = json_sprintf("%ju.%u", (uintmax_t)process->pid, thread->process);
    json_t *tid = json_sprintf("%ju.%td", (uintmax_t)thread->tid, thread - profile->threads.items);
    double start = milliseconds_in(profile, process->start_time);
    return json_pack("{ss so so sb so so sf sn sf sn s[] so so so so so so so so}", "processType",
                     "default", "processName", json_text(profile, process->name), "name",
                     json_text(profile, thread->name), "isMainThread", thread->tid == process->pid,
                     "pid", pid, "tid", tid, "processStartupTime", start, "processShutdownTime",
                     "registerTime", start, "unregisterTime", "pausedRanges", "samples",
                     writer->samples, "stackTable", writer->stacks.table, "frameTable",
                     writer->frames.table, "funcTable", writer->functions.table, "resourceTable",
                     writer->resources.table, "stringArray", writer->strings.table, "nativeSymbols",
                     TABLE_OF("libIndex", "address", "name", "functionSize"), "markers",
                     TABLE_OF("data", "name", "startTime", "endTime", "phase", "category"));
}

/* The samples [first, end) are one thread's. */
static json_t *build_thread(const struct profile *profile, const struct timed_sample *first,
                            const struct timed_sample *end, struct known_stack *known)
{
    struct thread_writer writer = {
        .profile = profile,
        .known = known,
        .samples = TABLE_OF("stack", "time", "weight", "threadCPUDelta"),
        .strings.table = json_array(),
        .resources.table = TABLE_OF("lib", "name", "host", "type"),
        .functions.table = TABLE_OF("name", "isJS", "relevantForJS", "resource", "fileName",
                                    "lineNumber", "columnNumber"),
        .frames.table = TABLE_OF("address", "inlineDepth", "category", "subcategory", "func",
                                 "nativeSymbol", "innerWindowID", "line", "column"),
        .stacks.table = TABLE_OF("frame", "prefix")};
    add_samples(&writer, first, end);
    json_t *thread = pack_thread(&writer, &profile->threads.items[first->thread]);

    interner_deinit(&writer.strings.keys);
    interner_deinit(&writer.resources.keys);
    interner_deinit(&writer.functions.keys);
    interner_deinit(&writer.frames.keys);
    interner_deinit(&writer.stacks.keys);
    vector_deinit(&writer.path);
    if (!writer.has_failed)
        return thread;
    json_decref(thread);
    return NULL;
}

static bool add_threads(const struct profile *profile, json_t *threads)
{
    struct known_stack *known = calloc(profile->stacks.keys.count + 1, sizeof *known);
    const struct timed_sample *samples = profile->timeline.items;
    bool has_memory = known != NULL;
    for (size_t first = 0, end = 0; has_memory && first < profile->timeline.count; first = end) {
        while (end < profile->timeline.count && samples[end].thread == samples[first].thread)
            end++;
        json_t *thread = build_thread(profile, samples + first, samples + end, known);
        has_memory = json_array_append_new(threads, thread) == 0;
    }
    free(known);
    return has_memory;
}

/* Breakpad's id is the build ID's first 16 bytes read as a little-endian GUID, and then a 0. */
static json_t *breakpad_id(const char *build_id)
{
    static const uint8_t order[GUID_DIGITS / 2] = {3, 2, 1,  0,  5,  4,  7,  6,
                                                   8, 9, 10, 11, 12, 13, 14, 15};
    char id[GUID_DIGITS + 1];
    memset(id, '0', sizeof id);
    size_t length = strlen(build_id);
    for (size_t i = 0; i < GUID_DIGITS; i++) {
        size_t from = order[i / 2] * (size_t)2 + i % 2;
        if (from < length)
            id[i] = (char)toupper(build_id[from]);
    }
    return json_stringn(id, sizeof id);
}

static bool add_libraries(const struct profile *profile, json_t *libraries)
{
    int failed = 0;
    for (size_t i = 0; i < profile->modules.count; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        const char *name = profile_text(profile, module->name);
        const char *path = profile_text(profile, module->path);
        const char *build_id = profile_text(profile, module->build_id);
        failed |= json_array_append_new(
            libraries, json_pack("{sn ss ss ss ss so ss}", "arch", "name", name, "path", path,
                                 "debugName", name, "debugPath", path, "breakpadId",
                                 breakpad_id(build_id), "codeId", build_id));
    }
    return !failed;
}

static json_t *build_meta(const struct profile *profile)
{
    json_t *list = json_array();
    json_t *notes = json_array();
    int failed = 0;
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        failed |= json_array_append_new(list, json_pack("{ss ss s[s]}", "name", categories[i].name,
                                                        "color", categories[i].color,
                                                        "subcategories", "Other"));
    for (uint32_t i = 0; i < profile->notes.keys.count; i++)
        failed |=
            json_array_append_new(notes, json_pack("{ss ss ss}", "label", "Note", "format",
                                                   "string", "value", profile_note(profile, i)));
    json_t *meta = json_pack(
        "{si si sf sf si si so sb sb sb sb so s[] s{ss ss ss} s[{ss so}]}", "version",
        GECKO_VERSION, "preprocessedProfileVersion", PROCESSED_VERSION, "interval",
        (double)profile->start.period / 1e6, "startTime", (double)profile->start.unix_time / 1e6,
        "processType", 0, "stackwalk", 1, "product", json_text(profile, profile->command),
        "symbolicated", true, "usesOnlyOneStackType", true, "doesNotUseFrameImplementation", true,
        "sourceCodeIsNotOnSearchfox", true, "categories", list, "markerSchema", "sampleUnits",
        "time", "ms", "eventDelay", "ms", "threadCPUDelta", "µs", "extra", "label", "Framewright",
        "entries", notes);
    if (!failed)
        return meta;
    json_decref(meta);
    return NULL;
}

bool write_firefox(const struct profile *profile, FILE *out)
{
    json_t *root =
        json_pack("{so s[] s[] s[]}", "meta", build_meta(profile), "libs", "pages", "threads");
    bool has_memory =
        root && add_libraries(profile, json_object_get(root, "libs")) &&
        add_threads(profile, json_object_get(root, "threads")) &&
        (json_dumpf(root, out, JSON_COMPACT | JSON_REAL_PRECISION(14)) == 0 || ferror(out));
    json_decref(root);
    return has_memory;
}
