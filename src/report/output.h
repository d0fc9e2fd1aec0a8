/* Output files. The ending of a name picks the format, and a file appears whole or not at all. */
#ifndef REPORT_OUTPUT_H
#define REPORT_OUTPUT_H

#include <limits.h>
#include <stdio.h>

#include "report/profile.h"

#define OUTPUT_ENDINGS ".html, .json, .pb.gz, .folded or .fwp"

struct format {
    const char *ending;
    bool (*write)(const struct profile *profile, FILE *out); /* NULL for the raw profile */
    bool needs_timeline;
};

struct output {
    const char *name; /* as the user gave it */
    const struct format *format;
    char path[PATH_MAX]; /* absolute, and past any symbolic link */
};

/* NULL if the ending is none of OUTPUT_ENDINGS, in any letter case. */
const struct format *format_of_name(const char *name);

/* Sets the path from the name, and makes sure that a file can be written there. */
fw_status output_prepare(struct output *output, fw_error *error);

/* A file without a name in the output's folder. */
fw_status output_open_scratch(const struct output *output, FILE **file, fw_error *error);

/* `profile` may be NULL for the raw format. */
fw_status output_write(const struct output *output, const struct profile *profile, struct bytes raw,
                       fw_error *error);

#endif
