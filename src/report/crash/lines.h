/* Takes the lines of a raw report into its model, one type at a time. */
#ifndef REPORT_CRASH_LINES_H
#define REPORT_CRASH_LINES_H

#include <jansson.h>

#include "report/crash/crash.h"

struct line_reader {
    struct crash *crash;
    json_t *line;
    const char *bad_key; /* of the line at hand */
    uint64_t next_frame; /* its number */
    uint32_t open_place; /* the one that `source` lines describe, or NO_INDEX */
};

/* A type of a later version is passed over. Sets `bad_key` if the line is damaged. */
void lines_take(struct line_reader *reader, const char *type);

#endif
