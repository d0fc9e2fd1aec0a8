/* A raw profile as a whole: its header, and its records on their way to a sink. */
#ifndef CAPTURE_STREAM_H
#define CAPTURE_STREAM_H

#include <framewright/status.h>
#include <sys/resource.h>

#include "capture/record.h"

struct sink {
    bool (*write)(void *context, const void *data, size_t size); /* false if it failed */
    void *context;
};

struct sink sink_of_writer(struct writer *out);

/* The header, and the record that every stream begins with. */
bool stream_begin(struct sink sink, const struct start_record *start);

bool stream_write(struct sink sink, const struct record *record);

/* Sets the time to now, and the CPU times to those in `usage`. */
struct totals_record totals_now(const struct rusage *usage);

/* Checks the header, and gives a reader at the first record. `name` is for messages. */
fw_status stream_open(const char *name, struct bytes contents, struct reader *reader,
                      fw_error *error);

#endif
