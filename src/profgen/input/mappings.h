/* Where the binary lies in each process, as of some line of a capture. Each thread has its own. */
#ifndef PROFGEN_INPUT_MAPPINGS_H
#define PROFGEN_INPUT_MAPPINGS_H

#include "profgen/input/events.h"

struct mapping {
    uint64_t start, size;
    uint32_t older; /* in the same region of the same process, or NO_INDEX */
    uint32_t pid;   /* or SEVERAL_PIDS */
    bool is_binary;
};

struct mappings {
    const struct code *code;
    uint64_t first_origin; /* before any event, the one that the binary is linked for */
    uint32_t first_pid;
    bool has_event, has_several_origins, has_several_processes;
    VECTOR(struct mapping) all;
    struct table newest; /* by region, process and size of region */
    struct table parents;
    struct interner files; /* under which the binary is mapped */
};

void mappings_init(struct mappings *mappings, const struct code *code);
void mappings_deinit(struct mappings *mappings);

void mappings_apply(struct mappings *mappings, const struct event *event);

enum { MAX_ORIGINS = 32 };

/* Where the binary's code may begin in a sample's process. */
struct origins {
    uint64_t items[MAX_ORIGINS];
    size_t count;       /* 0 if no address lies in the binary; items[0] is set even then */
    bool may_be_others; /* the sample may be of a process that has another file there */
    bool is_incomplete; /* there are more than fit here */
};

/* By the first of the sample's addresses that lies in the binary. Without a `pid`, or where the
 * process's own events tell nothing, the sample may be of any process. */
void mappings_find_origins(const struct mappings *mappings, uint32_t pid, const uint64_t *addresses,
                           size_t count, struct origins *origins);

#endif
