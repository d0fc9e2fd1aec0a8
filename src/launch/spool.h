/* The file that takes a raw profile while it is recorded. */
#ifndef LAUNCH_SPOOL_H
#define LAUNCH_SPOOL_H

#include <stdio.h>

#include "capture/stream.h"

struct spool {
    FILE *file;
    int write_error; /* the errno value that cut the stream short, or 0 */
};

struct sink spool_sink(struct spool *spool);

/* Sets the record's times to now. */
fw_status spool_begin(struct spool *spool, struct start_record *start, fw_error *error);

void spool_write(struct spool *spool, const struct record *record);
PRINTF_LIKE(2, 3) void spool_note(struct spool *spool, const char *format, ...);
void spool_end(struct spool *spool, struct totals_record totals);

#endif
