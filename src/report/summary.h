/* A profile in a few lines, for a person. */
#ifndef REPORT_SUMMARY_H
#define REPORT_SUMMARY_H

#include <stdio.h>

#include "report/profile.h"

static inline double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* CPU and elapsed time, the rate reached, and how whole the samples are. */
void summary_print_overview(const struct profile *profile, FILE *out);

/* The functions with the most time of their own. False if memory ran out. */
bool summary_print_hottest(const struct profile *profile, FILE *out);

void summary_print_notes(const struct profile *profile, FILE *out);

#endif
