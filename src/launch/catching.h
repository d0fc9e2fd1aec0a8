/* Runs a command with the agent in it, and learns of the crash reports that it writes. */
#ifndef LAUNCH_CATCHING_H
#define LAUNCH_CATCHING_H

#include <framewright/crash.h>

struct catching_options {
    char *const *command;
    fw_crash_options crash; /* its path is absolute, and a folder's ends with a slash */
    void (*on_report)(void *context, const char *path);
    void (*on_note)(void *context, const char *text);
    void *context;
};

struct catching_result {
    int exit_status; /* 128 + the signal, if the command was killed */
    int signal;      /* that killed it, or 0 */
};

/* Fails only if the command was not run. Adds the agent to this process's environment. */
fw_status catching_run(const struct catching_options *options, struct catching_result *result,
                       fw_error *error);

#endif
