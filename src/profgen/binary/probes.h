/* Pseudo probes: marks that the compiler puts on blocks and calls, and which outlast optimization.
 * They are in .pseudo_probe, and their functions in .pseudo_probe_desc. */
#ifndef PROFGEN_BINARY_PROBES_H
#define PROFGEN_BINARY_PROBES_H

#include "profgen/binary/binary.h"

enum { ENTRY_PROBE = 1 };

/* A function's body, or one inlined copy of it. */
struct probe_owner {
    uint64_t guid, checksum;
    name_id function;
    uint32_t caller;     /* an earlier owner, or NO_INDEX */
    uint32_t call_index; /* the caller's probe; 0 if there is none, or the compiler has lost it */
    uint32_t first_location, location_count;
};

struct probe {
    place start;
    uint32_t owner;
    location at;
    bool is_call;
};

/* All zeroes is empty. */
struct probes {
    VECTOR(struct probe) by_place;
    VECTOR(struct probe_owner) owners;
    VECTOR(location) locations; /* each owner's distinct ones, sorted */
};

/* Reads those of the listed functions. */
fw_status probes_read(struct probes *probes, struct binary *binary, const id_list *functions,
                      fw_error *error);
void probes_deinit(struct probes *probes);

/* The index of the first at or after `at`. */
static inline size_t probes_from(const struct probes *probes, place at)
{
    return at == OUTSIDE ? 0 : vector_upper_bound(&probes->by_place, start, at - 1);
}

/* NULL if the instruction has none. */
const struct probe *probes_call_at(const struct probes *probes, place at);

#endif
