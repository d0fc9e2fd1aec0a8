/* Takes out of a crash report what can hold the program's secrets, so that it can be shared. */
#ifndef REPORT_CRASH_REDACT_H
#define REPORT_CRASH_REDACT_H

#include "report/crash/crash.h"

/* Drops the arguments, and sets `is_redacted`. The printers then show a register or a word of the
 * stack only if it is known not to be data. The report's places have their names already. */
void crash_redact(struct crash *crash);

#endif
