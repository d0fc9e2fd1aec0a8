/* From counts of ranges and branches to a profile, in each of the four modes. */
#ifndef PROFGEN_GENERATE_GENERATE_H
#define PROFGEN_GENERATE_GENERATE_H

#include "profgen/binary/probes.h"
#include "profgen/input/counters.h"
#include "profgen/profile/profile.h"

struct generation {
    const struct counters *counters; /* finished */
    struct source *source;
    struct binary *binary;
    id_list functions;    /* those that any count touches */
    struct probes probes; /* of those, for a profile of probes */
    struct profile profile;

    /* How often ranges ran in all, and those that the profile cannot have. */
    uint64_t runs, runs_without_source, runs_without_context;
};

/* It must not move afterwards. */
fw_status generation_init(struct generation *generation, const struct counters *counters,
                          fw_error *error);
void generation_deinit(struct generation *generation);

void generate_flat(struct generation *generation);
void generate_line_contexts(struct generation *generation);
void generate_probe_contexts(struct generation *generation);

/* A line runs as often as the most frequent of its instructions. Plain samples add up instead. */
void generation_count_line(const struct generation *generation, struct samples *samples,
                           location line, uint64_t count);

#endif
