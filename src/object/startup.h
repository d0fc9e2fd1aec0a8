/* How the kernel would start a command, and so whether a library can be preloaded into it. Nothing
 * here allocates, because a child of vfork calls it. */
#ifndef OBJECT_STARTUP_H
#define OBJECT_STARTUP_H

#include <limits.h>
#include <stdbool.h>

enum { MAX_INTERPRETERS = 5 }; /* the kernel's limit */

/* The file that execvp would run for a name without a slash. */
bool startup_search(const char *name, char path[PATH_MAX]);

/* If the file is a #! script, replaces `path` with its interpreter's. */
bool startup_follow_script(char path[PATH_MAX]);

/* NULL unless the dynamic linker of this process's glibc will not run for the executable, or will
 * ignore LD_PRELOAD. Otherwise why, in words that follow the file's name. */
const char *startup_obstacle(const char *path, unsigned native_machine);

#endif
