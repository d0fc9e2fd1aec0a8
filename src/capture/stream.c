#include "capture/stream.h"

#include "base/error.h"
#include "base/kernel.h"

static bool append(void *out, const void *data, size_t size)
{
    write_bytes(out, data, size);
    return !((struct writer *)out)->failed;
}

struct sink sink_of_writer(struct writer *out)
{
    return (struct sink){append, out};
}

bool stream_write(struct sink sink, const struct record *record)
{
    struct encoded_record encoded;
    record_encode(record, &encoded);
    for (unsigned i = 0; i < COUNT_OF(encoded.pieces); i++) {
        struct bytes piece = encoded.pieces[i];
        if (piece.size > 0 && !sink.write(sink.context, piece.data, piece.size))
            return false;
    }
    return true;
}

bool stream_begin(struct sink sink, const struct start_record *start)
{
    const uint32_t version = PROFILE_VERSION;
    return sink.write(sink.context, PROFILE_MAGIC, PROFILE_MAGIC_SIZE) &&
           sink.write(sink.context, &version, sizeof version) &&
           stream_write(sink, &(struct record){RECORD_START, .start = *start});
}

struct totals_record totals_now(const struct rusage *usage)
{
    return (struct totals_record){.time = clock_now(CLOCK_MONOTONIC),
                                  .user_time = nanoseconds_of(usage->ru_utime),
                                  .system_time = nanoseconds_of(usage->ru_stime)};
}

fw_status stream_open(const char *name, struct bytes contents, struct reader *reader,
                      fw_error *error)
{
    *reader = reader_of(contents);
    if (contents.size == 0)
        return FAIL_AT(error, 0, "%s: the file is empty", name);
    if (!bytes_equal(read_bytes(reader, PROFILE_MAGIC_SIZE), bytes_of_string(PROFILE_MAGIC)))
        return FAIL_AT(error, 0, "%s: not a raw profile; `record -o FILE.fwp` writes one", name);
    uint32_t version = read_u32(reader);
    if (version == 0)
        return FAIL_AT(error, PROFILE_MAGIC_SIZE, "%s: offset %d: the header has no version", name,
                       PROFILE_MAGIC_SIZE);
    if (version > PROFILE_VERSION)
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "%s: a raw profile of version %u needs a later framewright; this one reads up "
                    "to version %d",
                    name, version, PROFILE_VERSION);
    return FW_OK;
}
