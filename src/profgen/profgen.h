/* From branch samples to an LLVM sample profile. docs/architecture.md follows a sample through. */
#ifndef PROFGEN_PROFGEN_H
#define PROFGEN_PROFGEN_H

#include "base/writer.h"
#include "profgen/input/inputs.h"

struct profgen_result {
    struct input_report inputs; /* after a failure too */
    struct writer file;
    double density; /* negative for an unsymbolized profile */
};

/* The result must be deinitialized, whatever the status. `error` is not NULL. */
fw_status profgen_run(const struct profgen_options *options, struct profgen_result *result,
                      fw_error *error);
void profgen_result_deinit(struct profgen_result *result);

#endif
