/* What can be known before the run: that the command and the agent exist. */
#ifndef LAUNCH_PREFLIGHT_H
#define LAUNCH_PREFLIGHT_H

#include <framewright/status.h>
#include <limits.h>

/* Finds `name` as a shell would, and checks it and the interpreters that its #! line leads to. */
fw_status preflight_command(const char *name, char path[PATH_MAX], fw_error *error);

/* The agent that is installed beside this program, by a name that LD_PRELOAD can hold. */
fw_status preflight_agent(char path[PATH_MAX], fw_error *error);

#endif
