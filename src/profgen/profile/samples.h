/* The counts of one function in one context. */
#ifndef PROFGEN_PROFILE_SAMPLES_H
#define PROFGEN_PROFILE_SAMPLES_H

#include "profgen/common/names.h"

/* As the file formats have them. */
enum {
    WAS_INLINED = 1 << 0,
    SHOULD_BE_INLINED = 1 << 1,
    DUPLICATED_INTO_BASE = 1 << 2,
};

struct line {
    location at;
    uint64_t count;
};

struct call {
    location at; /* it has a line there too */
    name_id target;
    uint64_t count;
};

/* All zeroes is empty. */
struct samples {
    uint64_t total, head, checksum;
    VECTOR(struct line) lines; /* by location */
    VECTOR(struct call) calls; /* by location */
    uint8_t attributes;

    /* For the pre-inliner. */
    bool is_inlined, is_merged;
    struct node *node;
};

void samples_deinit(struct samples *samples);

/* The count of a line, which is added if it is absent. It moves when another is. */
uint64_t *samples_line(struct samples *samples, location at);

/* `locations` are sorted and distinct. */
void samples_add_empty_lines(struct samples *samples, const location *locations, size_t count);

void samples_add_call(struct samples *samples, location at, name_id target, uint64_t count);
uint64_t samples_call_count(const struct samples *samples, location at, name_id target);

/* Takes a call's count off its line and the total, and drops the line if that leaves nothing. */
void samples_remove_call(struct samples *samples, location at, name_id target);

/* Raises each line to the sum of its calls. */
void samples_cover_calls(struct samples *samples);

uint64_t samples_sum_of_lines(const struct samples *samples);

/* How often the function was entered: its head count, or else that of its first line. */
uint64_t samples_entry_estimate(const struct samples *samples);

/* Leaves the attributes alone. False, and nothing is added, if the checksums disagree. */
bool samples_merge(struct samples *samples, const struct samples *other);

#endif
