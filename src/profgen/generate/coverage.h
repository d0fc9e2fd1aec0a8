/* Turns ranges that overlap into ranges that do not, each with the sum of those over it. */
#ifndef PROFGEN_GENERATE_COVERAGE_H
#define PROFGEN_GENERATE_COVERAGE_H

#include "profgen/input/counters.h"

struct boundary {
    place at;
    bool is_end; /* of a range that stops just before */
    uint64_t count;
};

/* All zeroes is empty. It can be used again and again. */
struct coverage {
    VECTOR(struct boundary) boundaries;
    VECTOR(struct count) runs; /* in order; their ends need not be instructions */
};

void coverage_add(struct coverage *coverage, struct count range);

/* Replaces the runs with those of `ranges` and of what has been added since the last time. */
void coverage_find(struct coverage *coverage, const struct count_list *ranges);

void coverage_deinit(struct coverage *coverage);

#endif
