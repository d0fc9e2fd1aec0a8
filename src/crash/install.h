/* Setting the handlers up. */
#ifndef CRASH_INSTALL_H
#define CRASH_INSTALL_H

#include "crash/report_file.h"
#include <framewright/crash.h>

/* For claims and protected calls, which need no reports. */
fw_status install_handlers_once(fw_error *error);

/* Allows reports, and installs no handler. `temporary` is the folder to fall back on, or empty.
 * False if memory ran out. */
bool install_for_agent(const fw_crash_options *options, const char *temporary);

/* Checks the options, and makes their path absolute. */
fw_status install_check(const fw_crash_options *options, struct report_place *place,
                        fw_error *error);

/* Allows the reports that have a file of their own. False if memory ran out. */
bool install_own_reports(void);

#endif
