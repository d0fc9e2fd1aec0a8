/* The variables that carry the agent across an exec. The new agent takes them out again before the
 * program runs, so the program sees the environment that it was given. It also means that the
 * dynamic linker is never told to load the agent unless the supervisor has checked that exec.
 * Nothing here allocates, because a child of vfork calls it. */
#ifndef CAPTURE_HANDOVER_H
#define CAPTURE_HANDOVER_H

#include "base/writer.h"

/* Its value lists the addresses of channels, with colons between, the innermost first. */
#define CHANNELS_PREFIX "FRAMEWRIGHT_CHANNELS="

struct handover {
    const char *agent;
    const char *sanitizer; /* a library that insists on coming before the agent, or "" */
    const char *channels;
};

/* False if the dynamic linker is only to list a program's libraries, as for ldd. */
bool handover_is_welcome(char *const *environment);

/* The bytes that handover_add needs. */
size_t handover_size(char *const *environment, const struct handover *handover);

/* A copy of the environment with the variables, in a buffer that is aligned for pointers. */
char **handover_add(char *const *environment, const struct handover *handover, void *buffer);

/* Writes a command for `sh -c` that runs `command` in a second shell, which has the variables.
 * `buffer` is as for handover_add. */
void handover_write_command(char *const *environment, const struct handover *handover, void *buffer,
                            const char *command, struct writer *out);

/* Undoes handover_add on the environment that the kernel made. Returns the channels, or NULL. */
const char *handover_take(char **environment);

#endif
