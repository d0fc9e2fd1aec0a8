/* The two variables that carry the agent into a child: LD_PRELOAD and RING_VARIABLE. Nothing here
 * allocates, because a child of vfork calls it. */
#ifndef PRELOAD_ENVIRONMENT_H
#define PRELOAD_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

/* Remembers the variables, and returns the ring's address, or NULL. If the parent had given this
 * process an environment without them, they are taken out of it again. */
const char *environment_adopt(char **environment);

/* The bytes that environment_edit needs, or 0 if `environment` is right as it is. */
size_t environment_edit_size(char *const *environment, bool with_agent);

/* A copy with the agent or without it, in a buffer that is aligned for pointers. */
char **environment_edit(char *const *environment, bool with_agent, void *buffer);

#endif
