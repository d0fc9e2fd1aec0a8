/* Reduces the text of `perf script` to counts, on several threads. */
#ifndef PROFGEN_INPUT_SCRIPT_H
#define PROFGEN_INPUT_SCRIPT_H

#include "profgen/input/counters.h"
#include "profgen/input/events.h"
#include "profgen/input/tally.h"

/* Reads `fd` to its end. `tally` starts empty, and `name` must outlive it. */
fw_status script_read(int fd, const char *name, struct events *events, struct counters *counters,
                      struct tally *tally, fw_error *error);

#endif
