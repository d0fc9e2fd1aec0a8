/* Runs a command with the agent in it, and collects its raw profile. */
#ifndef LAUNCH_RECORDING_H
#define LAUNCH_RECORDING_H

#include <framewright/profile.h>

#include "launch/spool.h"

struct recording_options {
    unsigned frequency;
    fw_clock clock;
    char *const *command;
};

struct recording_result {
    int exit_status; /* 128 + the signal, if the command was killed */
    int signal;      /* that killed it, or 0 */
};

/* Fails only if the command was not run. Adds the agent to this process's environment. */
fw_status recording_run(const struct recording_options *options, struct spool *spool,
                        struct recording_result *result, fw_error *error);

#endif
