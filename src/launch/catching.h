/* Runs a command with the agent in it, and learns of the crash reports that it writes. */
#ifndef LAUNCH_CATCHING_H
#define LAUNCH_CATCHING_H

#include <framewright/crash.h>

#include "launch/child.h"

struct catching_options {
    char *const *command;
    fw_crash_options crash; /* its path is absolute, and a folder's ends with a slash */
    void (*on_report)(void *context, const char *path);
    void (*on_note)(void *context, const char *text);
    void *context;
};

/* Fails only if the command was not run. Adds the agent to this process's environment. */
fw_status catching_run(const struct catching_options *options, struct child_outcome *result,
                       fw_error *error);

#endif
