/* How a profile's counts are spread. The compiler, and we, take what is hot and cold from it. */
#ifndef PROFGEN_PROFILE_SUMMARY_H
#define PROFGEN_PROFILE_SUMMARY_H

#include "profgen/profile/profile.h"

enum { CUTOFF_COUNT = 16, CUTOFF_SCALE = 1000000 };

struct summary {
    uint64_t total, highest, highest_head, line_count, function_count;

    /* The highest `line_count` counts, none below `lowest`, make up that share of the total. */
    struct cutoff {
        uint32_t share;
        uint64_t lowest, line_count;
    } cutoffs[CUTOFF_COUNT];
};

/* All contexts of a function count as one. */
struct summary summary_of(struct profile *profile);

/* By the first cutoff at or above the share, which is below CUTOFF_SCALE. */
uint64_t summary_threshold(const struct summary *summary, int64_t share);

#endif
