/* How the kernel would start a program, and so whether the agent can be loaded into it. */
#ifndef LAUNCH_EXECUTABLE_H
#define LAUNCH_EXECUTABLE_H

#include <limits.h>

#include "launch/peers.h"

enum { MAX_INTERPRETERS = 5 }; /* the kernel's limit */

enum executable_kind {
    EXECUTABLE_FAILS, /* the exec will fail, or leave the file to a program that we cannot know */
    EXECUTABLE_TAKES_AGENT,
    EXECUTABLE_IS_STATIC,
    EXECUTABLE_HAS_OTHER_LIBC,
    EXECUTABLE_IS_PRIVILEGED,
    EXECUTABLE_IS_OPAQUE, /* for another architecture, or unreadable */
};

struct executable {
    enum executable_kind kind;
    const char *obstacle; /* to the agent, in words that follow the path; or NULL */
    char path[PATH_MAX];  /* of the program itself, after any #! lines */
    int fd;               /* of that, or -1; the caller closes it */
    char sanitizer[64];   /* a library of its own that must be loaded before the agent, or "" */
    bool is_locked;       /* some process has a lock on its file */
    bool is_go, is_emulator;
};

/* `inode` is what the peer found at the path, or 0. */
void executable_examine(struct peer peer, const char *path, uint64_t inode,
                        struct executable *executable);

/* Whether it needs ptrace itself, or looks whether it is traced, as test frameworks do before they
 * break into a debugger. This reads the whole file. */
bool executable_minds_tracer(const struct executable *executable);

/* If the bytes begin a #! script, gives the path of its interpreter. */
bool executable_find_interpreter(struct bytes head, char path[PATH_MAX]);

#endif
