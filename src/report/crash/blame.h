/* Which of the first thread's frames a crash is put down to, and a signature from those. */
#ifndef REPORT_CRASH_BLAME_H
#define REPORT_CRASH_BLAME_H

#include "report/crash/crash.h"

struct blame {
    const struct crash_frame *fault; /* where a fault was; NULL for a signal that was raised */
    const struct crash_frame *frame; /* the innermost of the program's own; NULL without a stack */
    const char *signature;           /* NULL without a signal */
};

struct blame crash_blame(struct crash *crash);

/* A function's name, or else its module and offset, which do not depend on where that was loaded.
 */
const char *crash_label(struct crash *crash, const struct crash_place *place);

#endif
