/* Where a raw report goes. Signal-safe. */
#ifndef CRASH_REPORT_FILE_H
#define CRASH_REPORT_FILE_H

#include <limits.h>

#include "capture/channel.h"

struct report_place {
    char path[PATH_MAX]; /* absolute; a folder's ends with a slash */
};

struct report_file {
    int fd;                        /* negative until it is open; with a channel, its number there */
    int number;                    /* the errno value of the first failure, or 0 */
    const struct channel *channel; /* to `catch`, if that writes the file; or NULL */
    uint64_t size;
    char path[PATH_MAX + NAME_MAX];
};

/* Makes sure that a few descriptors are free. With `may_close` it takes them from the program, as
 * only the calling thread sees it. */
void report_file_find_descriptors(bool may_close);

/* Creates a file that did not exist, for its owner alone. */
bool report_file_create(struct report_file *file, const struct report_place *place,
                        const char *program, uint32_t pid);

/* Makes the end of a path fit for a part of a file's name. `name` starts zeroed. */
void report_file_name_program(const char *path, char *name, size_t size);

/* Creates one through `catch`, which chooses the place. False if it has ended. */
bool report_file_create_by_catcher(struct report_file *file, const struct channel *channel,
                                   const char *program);

/* Creates one at the report's path with "." and `ending` after it. */
bool report_file_create_beside(struct report_file *file, const struct report_file *report,
                               const char *ending);

/* As a sink's `write`. */
bool report_file_write(void *file, const void *data, size_t size);

/* Waits until what is written is on the disk. */
void report_file_sync(const struct report_file *file);

void report_file_close(struct report_file *file);
void report_file_discard(struct report_file *file);

#endif
