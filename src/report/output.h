/* The outputs of a profile. The ending of a name picks the format. */
#ifndef REPORT_OUTPUT_H
#define REPORT_OUTPUT_H

#include "base/output_file.h"
#include "report/profile.h"

#define OUTPUT_ENDINGS ".html, .json, .pb.gz, .folded or .fwp"

struct format {
    const char *ending;
    bool (*write)(const struct profile *profile, FILE *out); /* NULL for the raw profile */
    bool needs_timeline;
};

struct output {
    struct output_file file;
    const struct format *format;
    enum { OUTPUT_PENDING, OUTPUT_WRITTEN, OUTPUT_FAILED } state;
};

/* NULL if the ending is none of OUTPUT_ENDINGS, in any letter case. */
const struct format *format_of_name(const char *name);

/* `profile` may be NULL for the raw format. */
fw_status output_write(const struct output *output, const struct profile *profile, struct bytes raw,
                       fw_error *error);

#endif
