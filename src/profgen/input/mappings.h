/* Where the binary lies in each process, as of some line of a capture. Each thread has its own. */
#ifndef PROFGEN_INPUT_MAPPINGS_H
#define PROFGEN_INPUT_MAPPINGS_H

#include "profgen/input/events.h"

struct mapping {
    uint64_t start, size;
    uint32_t older; /* in the same region of the same process, or NO_INDEX */
    bool is_binary;
};

struct mappings {
    const struct code *code;
    uint64_t first_origin; /* before any event, the one that the binary is linked for */
    bool has_event, has_several_origins;
    VECTOR(struct mapping) all;
    struct table newest; /* by region, process and size of region */
    struct table parents;
    struct interner files; /* under which the binary is mapped */
};

void mappings_init(struct mappings *mappings, const struct code *code);
void mappings_deinit(struct mappings *mappings);

void mappings_apply(struct mappings *mappings, const struct event *event);

/* The origin of the binary's code in a sample's process, by the first of its addresses that lies
 * in the binary. Without a `pid`, or where the process's own events tell nothing, the newest
 * mapping in any process decides. False if no address lies in the binary. */
bool mappings_find_origin(const struct mappings *mappings, uint32_t pid, const uint64_t *addresses,
                          size_t count, uint64_t *origin);

#endif
