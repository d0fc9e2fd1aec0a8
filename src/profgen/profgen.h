/* From branch samples to an LLVM sample profile. docs/architecture.md follows a sample through. */
#ifndef PROFGEN_PROFGEN_H
#define PROFGEN_PROFGEN_H

#include "base/writer.h"
#include "profgen/generate/generate.h"
#include "profgen/input/inputs.h"

/* One run, with all that it has built. It must not move. */
struct profgen {
    struct input_report inputs; /* after a failure too */
    struct writer file;
    double density; /* negative for an unsymbolized profile */

    struct binary binary;
    struct source source;
    struct counters counters;
    struct generation generation;
};

/* `error` is not NULL. */
fw_status profgen_run(struct profgen *run, const struct profgen_options *options, fw_error *error);

/* After a run, whatever its status. */
void profgen_deinit(struct profgen *run);

#endif
