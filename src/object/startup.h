/* How the kernel would start an executable, and so whether a library can be preloaded into it. */
#ifndef OBJECT_STARTUP_H
#define OBJECT_STARTUP_H

#include "base/reader.h"

/* The bytes of a file that say so. */
enum { STARTUP_HEAD_SIZE = 1536 };

/* NULL unless `head` shows that the dynamic linker of this process's glibc will not run. Otherwise
 * why not, in words that follow the file's name. Signal-safe. */
const char *startup_obstacle(struct bytes head, unsigned native_machine);

#endif
