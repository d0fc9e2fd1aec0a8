/* pprof's format: a gzipped protocol buffer. Messages that follow each other merge, with their
 * lists joined, so this writes a Profile for each item and holds only one in memory. */
#include <zlib.h>

#include "pprof.pb-c.h"
#include "report/writers.h"

struct pprof_writer {
    ProtobufCBuffer buffer; /* first, so that its callback finds the rest */
    z_stream zlib;
    FILE *out;
    const struct profile *profile;
    struct interner strings;
    bool has_lost_string;      /* memory ran out */
    struct interner functions; /* pprof has a file for each function, not for each line */
    VECTOR(uint64_t) location_ids;
    VECTOR(Pprof__Line) lines;
    VECTOR(Pprof__Line *) line_list;
};

static void compress_bytes(struct pprof_writer *writer, const uint8_t *data, size_t size, int flush)
{
    uint8_t chunk[4096];
    writer->zlib.next_in = (Bytef *)data;
    writer->zlib.avail_in = (uInt)size;
    do {
        writer->zlib.next_out = chunk;
        writer->zlib.avail_out = sizeof chunk;
        deflate(&writer->zlib, flush);
        fwrite(chunk, 1, sizeof chunk - writer->zlib.avail_out, writer->out);
    } while (writer->zlib.avail_out == 0);
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
    compress_bytes((struct pprof_writer *)buffer, data, size, Z_NO_FLUSH);
}

/* Writes a Profile that holds one item of one list. */
#define WRITE_ITEM(writer, list, item)                                                             \
    do {                                                                                           \
        Pprof__Profile part = PPROF__PROFILE__INIT;                                                \
        __typeof__(*part.list) only = (item);                                                      \
        part.n_##list = 1;                                                                         \
        part.list = &only;                                                                         \
        pprof__profile__pack_to_buffer(&part, &(writer)->buffer);                                  \
    } while (0)

/* A string enters the table when something first refers to it, so the table has no others. */
static int64_t string_index(struct pprof_writer *writer, const char *string)
{
    size_t count = writer->strings.keys.count;
    uint32_t index = interner_add(&writer->strings, bytes_of_string(string));
    writer->has_lost_string |= index == NO_INDEX;
    if (index == count)
        WRITE_ITEM(writer, string_table, (char *)string);
    return index;
}

static int64_t text_index(struct pprof_writer *writer, uint32_t text)
{
    return string_index(writer, profile_text(writer->profile, text));
}

static Pprof__ValueType value_type(struct pprof_writer *writer, const char *type, const char *unit)
{
    Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;
    value.type = string_index(writer, type);
    value.unit = string_index(writer, unit);
    return value;
}

static void write_header(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;
    string_index(writer, ""); /* the format wants it first */
    Pprof__ValueType samples = value_type(writer, "samples", "count");
    Pprof__ValueType time = value_type(writer, profile->is_by_wall ? "wall" : "cpu", "nanoseconds");
    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.n_sample_type = 2;
    header.sample_type = (Pprof__ValueType *[]){&samples, &time};
    header.time_nanos = (int64_t)profile->start.unix_time;
    header.duration_nanos = (int64_t)profile_duration(profile);
    header.period_type = &time;
    header.period = (int64_t)profile->start.period;
    pprof__profile__pack_to_buffer(&header, &writer->buffer);

    if (profile->command != EMPTY_TEXT)
        WRITE_ITEM(writer, comment, text_index(writer, profile->command));
    for (uint32_t i = 0; i < profile->notes.keys.count; i++)
        WRITE_ITEM(writer, comment, string_index(writer, profile_note(profile, i)));
}

static void write_mapping(struct pprof_writer *writer, uint32_t index)
{
    const struct profile_module *module = &writer->profile->modules.items[index];
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = index + 1;
    mapping.memory_start = module->record.start;
    mapping.memory_limit = module->record.end;
    mapping.filename = text_index(writer, module->path);
    mapping.build_id = text_index(writer, module->build_id);
    /* So that pprof does not look for the file to name the addresses again. */
    mapping.has_functions = mapping.has_filenames = true;
    mapping.has_line_numbers = mapping.has_inline_frames = true;
    WRITE_ITEM(writer, mapping, &mapping);
}

/* 0 if memory ran out. */
static uint64_t function_id(struct pprof_writer *writer, const struct profile_frame *frame)
{
    const uint32_t key[] = {frame->function, frame->file};
    size_t count = writer->functions.keys.count;
    uint32_t index = interner_add(&writer->functions, KEY_OF(key));
    if (index == count) {
        const struct profile_function *source = profile_function(writer->profile, frame->function);
        Pprof__Function function = PPROF__FUNCTION__INIT;
        function.id = index + 1;
        function.name = text_index(writer, source->name);
        function.filename = text_index(writer, frame->file);
        function.start_line = source->file == frame->file ? source->line : 0;
        WRITE_ITEM(writer, function, &function);
    }
    return index == NO_INDEX ? 0 : index + 1;
}

static bool write_location(struct pprof_writer *writer, uint32_t index)
{
    const struct profile *profile = writer->profile;
    struct frame_span span = profile->spans.items[index];
    if (!vector_reserve(&writer->lines, span.count) ||
        !vector_reserve(&writer->line_list, span.count))
        return false;
    for (uint32_t i = 0; i < span.count; i++) {
        const struct profile_frame *frame = &profile->frames.items[span.first + span.count - 1 - i];
        Pprof__Line *line = writer->line_list.items[i] = &writer->lines.items[i];
        pprof__line__init(line);
        line->function_id = function_id(writer, frame);
        line->line = frame->line;
        if (line->function_id == 0)
            return false;
    }
    const struct location_key *key = profile_location(profile, index);
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = index + 1;
    location.mapping_id = key->module == NO_INDEX ? 0 : key->module + 1;
    location.address = key->address;
    location.n_line = span.count;
    location.line = writer->line_list.items;
    WRITE_ITEM(writer, location, &location);
    return true;
}

static Pprof__Label label_of(struct pprof_writer *writer, const char *key, uint32_t text,
                             uint64_t number)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key = string_index(writer, key);
    label.str = text_index(writer, text);
    label.num = (int64_t)number;
    return label;
}

static bool write_sample(struct pprof_writer *writer, const struct tally *tally)
{
    const struct profile *profile = writer->profile;
    writer->location_ids.count = 0;
    for (uint32_t at = tally->stack; at != NO_INDEX; at = profile_stack(profile, at)->caller) {
        if (!vector_push(&writer->location_ids, profile_stack(profile, at)->location + 1))
            return false;
    }
    const struct profile_thread *thread = &profile->threads.items[tally->thread];
    Pprof__Label name = label_of(writer, "thread", thread->name, 0);
    Pprof__Label tid = label_of(writer, "tid", EMPTY_TEXT, thread->tid);
    Pprof__Label pid =
        label_of(writer, "pid", EMPTY_TEXT, profile->processes.items[thread->process].pid);
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_id = writer->location_ids.count;
    sample.location_id = writer->location_ids.items;
    sample.n_value = 2;
    sample.value = (int64_t[]){(int64_t)tally->samples, (int64_t)tally->weight};
    sample.n_label = 3;
    sample.label = (Pprof__Label *[]){&name, &tid, &pid};
    WRITE_ITEM(writer, sample, &sample);
    return true;
}

bool write_pprof(const struct profile *profile, FILE *out)
{
    enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
    struct pprof_writer writer = {.buffer.append = append, .out = out, .profile = profile};
    if (deflateInit2(&writer.zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    write_header(&writer);
    for (uint32_t i = 0; i < profile->modules.count; i++)
        write_mapping(&writer, i);
    bool has_memory = true;
    for (uint32_t i = 0; has_memory && i < profile->locations.keys.count; i++)
        has_memory = write_location(&writer, i);
    for (size_t i = 0; has_memory && i < profile->tallies.count; i++)
        has_memory = write_sample(&writer, &profile->tallies.items[i]);
    compress_bytes(&writer, NULL, 0, Z_FINISH);

    deflateEnd(&writer.zlib);
    interner_deinit(&writer.strings);
    interner_deinit(&writer.functions);
    vector_deinit(&writer.location_ids);
    vector_deinit(&writer.lines);
    vector_deinit(&writer.line_list);
    return has_memory && !writer.has_lost_string;
}
