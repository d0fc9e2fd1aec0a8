/* Runs a command with the agent in it, and collects its raw profile. */
#ifndef LAUNCH_RECORDING_H
#define LAUNCH_RECORDING_H

#include <framewright/profile.h>

#include "launch/child.h"
#include "launch/kept_files.h"
#include "launch/spool.h"

struct recording_options {
    unsigned frequency;
    fw_clock clock;
    char *const *command;
};

/* Fails only if the command was not run. `files` gets those of the profile's modules. */
fw_status recording_run(const struct recording_options *options, struct spool *spool,
                        struct kept_files *files, struct child_outcome *result, fw_error *error);

#endif
