/* Names the frames of other JITs in a report, from the perf map of a process that is or was here.
 */
#ifndef CLI_FOREIGN_NAMES_H
#define CLI_FOREIGN_NAMES_H

#include "launch/perf_map.h"
#include "report/crash/crash.h"

/* After the other frames have their names. */
void name_foreign_frames(struct crash *crash, struct perf_map map);

#endif
