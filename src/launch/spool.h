/* The file that takes a raw profile while it is recorded. It has a name, so that it survives the
 * recorder. */
#ifndef LAUNCH_SPOOL_H
#define LAUNCH_SPOOL_H

#include <limits.h>
#include <stdio.h>

#include "capture/stream.h"

struct spool {
    FILE *file;
    char path[PATH_MAX];
    int write_error; /* the errno value that cut the stream short, or 0 */
};

/* Creates it in the folder, for its owner alone. */
fw_status spool_create(struct spool *spool, const char *folder, fw_error *error);

/* Closes and removes it. */
void spool_destroy(struct spool *spool);

/* Hands what is buffered to the kernel. */
void spool_save(struct spool *spool);

struct sink spool_sink(struct spool *spool);

/* Sets the record's times to now. */
fw_status spool_begin(struct spool *spool, struct start_record *start, fw_error *error);

void spool_write(struct spool *spool, const struct record *record);
PRINTF_LIKE(2, 3) void spool_note(struct spool *spool, const char *format, ...);
void spool_end(struct spool *spool, struct totals_record totals);

#endif
