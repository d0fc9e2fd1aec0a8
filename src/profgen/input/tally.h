/* What became of the samples, and what was wrong with them. All zeroes is an empty tally. */
#ifndef PROFGEN_INPUT_TALLY_H
#define PROFGEN_INPUT_TALLY_H

#include <stdio.h>

#include "profgen/common/counts.h"
#include "profgen/common/need.h"

enum outcome {
    SAMPLE_USED,
    DROPPED_ELSEWHERE,
    DROPPED_IN_PROLOGUE,
    DROPPED_WITHOUT_BRANCHES,
    DROPPED_WITHOUT_STACK,
    DROPPED_OTHER_EVENT,
    DROPPED_AMBIGUOUS,
    DROPPED_UNREADABLE,

    FAULT_CUT_LINE,
    FAULT_UNKNOWN_LINE,
    FAULT_UNREADABLE_EVENT,
    FAULT_UNREADABLE_BRANCH,
    FAULT_BETWEEN_INSTRUCTIONS,
    FAULT_BACKWARD_RANGE,
    FAULT_RANGE_OVER_JUMP,
    FAULT_RANGE_LEAVES,
    FAULT_COUNT_OUTSIDE,
    FAULT_STACK_DISAGREES,
    FAULT_NO_CALL,
    FAULT_DEEP_STACK,
    FAULT_NO_SOURCE,
    FAULT_CALLER_WITHOUT_SOURCE,
    NOTE_COUNT,

    ADDRESS_FITS,
    ADDRESS_IS_FILE_OFFSET,
    COUNTS_READ, /* of an unsymbolized profile, which knows no samples */
    OUTCOME_COUNT,
};

struct tally {
    struct {
        uint64_t count;
        uint64_t first;   /* a line, or a position that will become one; 0 if there is none */
        const char *file; /* of that line */
    } of[OUTCOME_COUNT];
};

static inline void tally_add(struct tally *tally, enum outcome outcome, uint64_t count,
                             uint64_t position)
{
    count_add(&tally->of[outcome].count, count);
    if (position - 1 < tally->of[outcome].first - 1) /* so that 0 is the latest */
        tally->of[outcome].first = position;
}

static inline void tally_name_file(struct tally *tally, const char *name)
{
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        tally->of[i].file = tally->of[i].first ? name : NULL;
}

/* Adds the tally of the same file, or of a later one. */
void tally_merge(struct tally *tally, const struct tally *other);

uint64_t tally_samples(const struct tally *tally);

/* The share of the addresses in the binary's code that start no instruction. */
double tally_misfit(const struct tally *tally);

void tally_print(const struct tally *tally, FILE *out);

#endif
