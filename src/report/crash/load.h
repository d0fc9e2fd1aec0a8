/* Reads the raw crash report that docs/formats.md defines. */
#ifndef REPORT_CRASH_LOAD_H
#define REPORT_CRASH_LOAD_H

#include "report/crash/crash.h"

/* Whether a file that is no raw profile is meant to be a report. */
bool crash_is_meant(struct bytes contents);

/* Damaged lines and a missing end become notes. `name` is for messages. */
fw_status crash_load(struct crash *crash, const char *name, struct bytes contents, fw_error *error);

#endif
