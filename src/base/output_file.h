/* A file that appears whole or not at all. */
#ifndef BASE_OUTPUT_FILE_H
#define BASE_OUTPUT_FILE_H

#include <framewright/status.h>
#include <limits.h>
#include <stdio.h>

#include "base/reader.h"

struct output_file {
    const char *name;    /* as the user gave it */
    char path[PATH_MAX]; /* absolute, and past any symbolic link */
    bool is_private; /* only its owner may read it, whoever could read the file that it replaces */
};

/* False if memory ran out. */
typedef bool output_filler(const void *context, FILE *file);

/* Sets the path from the name, and makes sure that a file can be written there. */
fw_status output_file_prepare(struct output_file *output, fw_error *error);

fw_status output_file_write(const struct output_file *output, output_filler *fill,
                            const void *context, fw_error *error);
fw_status output_file_write_bytes(const struct output_file *output, struct bytes bytes,
                                  fw_error *error);

#endif
