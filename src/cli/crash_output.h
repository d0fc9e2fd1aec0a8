/* What `catch`, `report` and `stack` all do: from a raw crash report to its text or JSON. */
#ifndef CLI_CRASH_OUTPUT_H
#define CLI_CRASH_OUTPUT_H

#include <stdio.h>

#include "cli/cli.h"
#include "report/crash/crash.h"
#include "report/module_files.h"

/* Each prints its failure, and returns an exit status. `crash` starts empty. */
int crash_read_and_name(struct crash *crash, const char *name, struct bytes raw,
                        const struct module_files *files);
int crash_show(struct crash *crash, bool as_json, FILE *out);

/* A name that ends in .json gets JSON, and one in .txt the text. */
int crash_check_output_name(const struct command *command, const char *name);
int crash_save(struct crash *crash, const char *name);

#endif
