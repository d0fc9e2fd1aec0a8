/* From the stacks of a replay to the contexts of a profile. */
#ifndef PROFGEN_INPUT_ATTRIBUTE_H
#define PROFGEN_INPUT_ATTRIBUTE_H

#include "profgen/input/counters.h"
#include "profgen/input/replay.h"

/* Adds the replay's steps to the counters. For contexts of lines it uses their source. */
void attribute_steps(struct counters *counters, const struct replay *replay, bool has_contexts);

#endif
