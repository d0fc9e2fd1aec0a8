/* Runs a command, with the agent in it where that can be, and stores the reports on its crashes. */
#ifndef LAUNCH_CATCHING_H
#define LAUNCH_CATCHING_H

#include <framewright/crash.h>

#include "launch/child.h"
#include "launch/kept_files.h"
#include "launch/report_store.h"

struct catching_options {
    char *const *command;
    fw_crash_options crash; /* its path is absolute, and a folder's ends with a slash */
    /* It is called on another thread, for one report after another. */
    void (*on_report)(void *context, const struct stored_file *report);
    /* Notes on the command itself come before it starts, and the others after it has ended. */
    void (*on_note)(void *context, const char *text);
    void *context;
};

/* Fails only if the command was not run. `files` gets those of the reports' modules. */
fw_status catching_run(const struct catching_options *options, struct kept_files *files,
                       struct child_outcome *result, fw_error *error);

#endif
