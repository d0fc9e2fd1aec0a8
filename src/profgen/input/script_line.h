/* One line of `perf script`. A sample is
 *
 *     [COUNT, on a line of its own]
 *     [COMMAND] [PID[/TID]] [[CPU]] [TIME:] [PERIOD] [EVENT:] ADDRESS [SYMBOL] [(FILE)] [BRANCH...]
 *
 * With a call stack, each frame's address has a line, and the branches have one after those. */
#ifndef PROFGEN_INPUT_SCRIPT_LINE_H
#define PROFGEN_INPUT_SCRIPT_LINE_H

#include "profgen/input/scan.h"
#include "profgen/input/wide_scan.h"

enum line_kind {
    LINE_BLANK,
    LINE_REMARK, /* perf's header, or a warning of its */
    LINE_EVENT,
    LINE_COUNT, /* or an address with no letter and no indent */
    LINE_SAMPLE,
    LINE_UNKNOWN,
};

#define NO_PID UINT32_MAX

struct script_line {
    enum line_kind kind;
    bool has_header; /* any column before the address */
    bool has_address, is_frame;
    bool may_be_header; /* if a call stack follows, the address is a command such as cc1, or data's
                         */
    uint32_t pid;       /* or a thread's ID, which perf does not tell from one */
    uint64_t count, address;
    struct bytes event, file;
    const char *branches; /* NULL if there are none */
};

/* `end` is at the line's '\n'. */
void script_line_parse(const char *start, const char *end, struct script_line *line);

/* The end of a line that is a frame just as perf writes it, or NULL. It reads 18 characters. */
static ALWAYS_INLINE const char *script_line_usual_frame(const char *start, uint64_t *address)
{
    if (start[0] != '\t' || start[1 + WIDE_SIZE] != '\n')
        return NULL;
    uint32_t digits;
    wide text = wide_at(start + 1);
    *address = wide_hex(text, &digits);
    uint32_t padding = wide_bits(text == ' ');
    return digits != 0 && (digits | padding) == UINT16_MAX && (padding & (padding + 1)) == 0
               ? start + 1 + WIDE_SIZE
               : NULL;
}

#endif
