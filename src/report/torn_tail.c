#include "report/torn_tail.h"

/* Zeros never begin a record, so a pass ends at once where a sparse file's hole begins. */
static bool has_record(struct reader reader)
{
    return !record_is_cut_short(reader) && read_uleb(&reader) != 0;
}

static bool is_final_totals(const struct record *record)
{
    return record->type == RECORD_TOTALS && record->totals.is_final == 1;
}

/* Whether the records' sizes lead past final totals to the very end, or to a second profile. */
static bool is_untorn(const struct raw_profile *raw, struct reader reader)
{
    bool is_finished = false;
    for (size_t released = 0; reader_left(&reader) > 0;) {
        if (begins_another_profile(reader))
            return true;
        if (!has_record(reader))
            return false;
        struct record record;
        struct fault fault;
        bool is_read = record_read(&reader, &record, &fault);
        /* A profiler that is started again adds to a finished profile, and that part may be torn.
         */
        if (is_read && record.type == RECORD_TOTALS)
            is_finished = is_final_totals(&record);
        raw_profile_release(raw, reader.offset, &released);
    }
    return is_finished;
}

/* A return address of 0, which two zero bytes spell, ends a walk and is never recorded. */
static bool are_frames(struct bytes encoded)
{
    struct reader reader = reader_of(encoded);
    for (size_t depth = 0; reader_left(&reader) > 0; depth++) {
        struct sample_frame frame = frame_read(&reader, NO_MODULE);
        if (depth == MAX_SAMPLE_DEPTH || (frame.address == 0 && frame.flags == 0))
            return false;
    }
    return !reader.failed;
}

/* Whether a record of `size` bytes has a form that garbage takes only by a rare chance. */
static bool is_recognized(const struct record *record, size_t size, uint64_t start_time)
{
    if (record->type == RECORD_UNKNOWN)
        return false;
    if (record->type == RECORD_SAMPLE)
        return record->sample.time >= start_time && are_frames(record->sample.frames);
    struct encoded_record encoded;
    record_encode(record, &encoded);
    return encoded.size == size;
}

/* A writer that is killed leaves a file that ends after a record. Zeros that replace the end of
 * that record leave the same, so a sample must not end in one. */
static bool ends_file(const struct record *record, struct reader after)
{
    return reader_left(&after) == 0 &&
           (record->type != RECORD_SAMPLE || after.data[after.offset - 1] != 0);
}

size_t intact_size(const struct raw_profile *raw, struct reader reader)
{
    if (is_untorn(raw, reader))
        return raw->contents.size;
    const size_t first = reader.offset;
    size_t believed = first;
    uint64_t start_time = 0;
    for (size_t released = 0; has_record(reader);) {
        size_t offset = reader.offset;
        struct record record;
        struct fault fault;
        if (!record_read(&reader, &record, &fault))
            break;
        if (offset == first) {
            /* It has no frames to invent, and without it nothing else can be read. */
            start_time = record.type == RECORD_START ? record.start.time : 0;
            believed = reader.offset;
        } else if (is_recognized(&record, reader.offset - offset, start_time)) {
            bool is_whole = is_final_totals(&record) || ends_file(&record, reader);
            believed = is_whole ? reader.offset : offset;
        }
        raw_profile_release(raw, reader.offset, &released);
    }
    return believed;
}
