/* A perf.data file, read through the installed perf. */
#ifndef PROFGEN_INPUT_PERF_DATA_H
#define PROFGEN_INPUT_PERF_DATA_H

#include "profgen/input/script.h"

/* As script_read. */
fw_status perf_data_read(const char *path, struct events *events, struct counters *counters,
                         struct tally *tally, fw_error *error);

#endif
