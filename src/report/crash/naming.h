/* Gives the frames, registers and stack words of a report their functions, files and lines. */
#ifndef REPORT_CRASH_NAMING_H
#define REPORT_CRASH_NAMING_H

#include "report/crash/crash.h"
#include "report/module_files.h"

/* A file that is missing, has changed or lacks debug information gets a note. */
fw_status crash_name_places(struct crash *crash, const struct module_files *files, fw_error *error);

#endif
