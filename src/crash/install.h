/* Setting the handlers up. */
#ifndef CRASH_INSTALL_H
#define CRASH_INSTALL_H

#include "crash/report_file.h"
#include <framewright/crash.h>

/* For claims and protected calls, which need no reports. */
fw_status install_handlers_once(fw_error *error);

/* fw_crash_install without attaching the thread. `temporary` is the folder to fall back on, and
 * `on_written` is told of each report. Either may be NULL. */
fw_status install_reports(const fw_crash_options *options, const char *temporary,
                          void (*on_written)(const char *path), fw_error *error);

/* The agent defines these, so that `catch` gets the reports of any copy of the core. The first
 * gives where they are to go, or NULL. */
FW_API __attribute__((weak)) const char *fw_agent_report_path(void);
FW_API __attribute__((weak)) void fw_agent_report_written(const char *path);

/* Checks the options, and makes their path absolute. */
fw_status install_check(const fw_crash_options *options, struct report_place *place,
                        fw_error *error);

/* Allows the reports that have a file of their own. False if memory ran out. */
bool install_own_reports(void);

#endif
