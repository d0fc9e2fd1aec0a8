/* Reads all the inputs, and makes sure that they are of the binary. */
#ifndef PROFGEN_INPUT_INPUTS_H
#define PROFGEN_INPUT_INPUTS_H

#include "profgen/input/counters.h"
#include "profgen/input/tally.h"

/* All zeroes is an empty one. */
struct input_report {
    struct tally tally;
    struct interner other_files; /* if the failure is that the binary is absent: those present */
};

/* Fails if there is no sample of the binary. */
fw_status inputs_read(struct counters *counters, struct input_report *report, fw_error *error);

#endif
