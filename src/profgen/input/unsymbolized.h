/* llvm-profgen's unsymbolized profile: the counters as text. For each context,
 *
 *     [FRAME @ FRAME...]           not in a flat one
 *       NUMBER OF RANGES
 *       FIRST-LAST:COUNT ...       a line each
 *       NUMBER OF BRANCHES
 *       SOURCE->TARGET:COUNT ...
 */
#ifndef PROFGEN_INPUT_UNSYMBOLIZED_H
#define PROFGEN_INPUT_UNSYMBOLIZED_H

#include "base/writer.h"
#include "profgen/input/counters.h"
#include "profgen/input/tally.h"

/* The address that stands for any outside the binary. */
enum { UNSYMBOLIZED_OUTSIDE = 1 };

/* What the file's addresses count from. */
static inline uint64_t unsymbolized_base(const struct binary *binary)
{
    if (!binary->options->uses_offsets)
        return 0;
    return binary->options->offsets_from_first_segment ? binary->first_base : binary->code_base;
}

/* `tally` starts empty, and `name` must outlive it. */
fw_status unsymbolized_read(FILE *file, const char *name, struct counters *counters,
                            struct tally *tally, fw_error *error);

/* Sorts the counts of the finished counters. */
void unsymbolized_write(const struct counters *counters, struct writer *out);

#endif
