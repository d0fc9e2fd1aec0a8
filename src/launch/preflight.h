/* What can be known before the run: that the command exists, and that the agent can enter it. */
#ifndef LAUNCH_PREFLIGHT_H
#define LAUNCH_PREFLIGHT_H

#include <framewright/status.h>
#include <limits.h>

/* Finds `name` as a shell would, and checks it and the interpreters that its #! line leads to.
 * `consequence` is for the message about one that the agent cannot enter. */
fw_status preflight_command(const char *name, const char *consequence, char path[PATH_MAX],
                            fw_error *error);

/* The agent that is installed beside this program, by a name that LD_PRELOAD can hold. */
fw_status preflight_agent(char path[PATH_MAX], fw_error *error);

#endif
