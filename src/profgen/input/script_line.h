/* One line of `perf script`. A sample is
 *
 *     [COUNT, on a line of its own]
 *     [COMMAND] [PID[/TID]] [[CPU]] [TIME:] [PERIOD] [EVENT:] ADDRESS [SYMBOL] [(FILE)] [BRANCH...]
 *
 * With a call stack, each frame's address has a line, and the branches have one after those. */
#ifndef PROFGEN_INPUT_SCRIPT_LINE_H
#define PROFGEN_INPUT_SCRIPT_LINE_H

#include "base/vector.h"
#include "profgen/input/scan.h"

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
    uint32_t pid; /* or a thread's ID, which perf does not tell from one */
    uint64_t count, address;
    struct bytes event, file;
    const char *branches; /* NULL if there are none */
};

/* `end` is at the line's '\n'. */
void script_line_parse(const char *start, const char *end, struct script_line *line);

/* The source and the target of each, from the newest. */
typedef VECTOR(uint64_t) branch_addresses;

/* Replaces the contents of `addresses`. False if it stops at one that is unreadable, or, if
 * `may_be_cut`, at a last one that lacks its flags. */
bool script_line_branches(const char *at, const char *end, bool may_be_cut,
                          branch_addresses *addresses);

#endif
