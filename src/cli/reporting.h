/* What `record` and `report` both do: from a raw profile to the summary and the output files. */
#ifndef CLI_REPORTING_H
#define CLI_REPORTING_H

#include "cli/cli.h"
#include "report/load.h"
#include "report/module_files.h"
#include "report/output.h"

#define REPORTING_HELP                                                                             \
    "  -o, --output FILE    write FILE; may be repeated. The ending picks the format:\n"           \
    "                         .html    a flame graph (the default is profile.html)\n"              \
    "                         .json    for the Firefox Profiler\n"                                 \
    "                         .pb.gz   for pprof\n"                                                \
    "                         .folded  folded stacks\n"                                            \
    "                         .fwp     the raw profile, for 'framewright report'\n"                \
    "      --with-arguments put the programs' arguments, which can hold secrets, in the "          \
    "outputs\n" DEBUG_DIR_HELP

struct reporting {
    VECTOR(struct output) outputs;
    folder_list debug_dirs;
    struct module_files files; /* without debug folders, those above count */
    bool with_arguments;
};

/* Those that return int print their failure, and return an exit status. */
int reporting_add_output(struct reporting *reporting, const struct command *command,
                         const char *name);

/* After the last option: adds the default output, and makes sure that each can be written. */
int reporting_prepare(struct reporting *reporting, const struct command *command);

/* Writes the .fwp outputs, which need nothing of the raw profile but its bytes. True if one is
 * written. */
bool reporting_save_raw(struct reporting *reporting, struct bytes raw);

/* Prints the summary, and writes the other outputs. It fails if any has failed, here or above. */
int reporting_run(struct reporting *reporting, const struct raw_profile *raw);

void reporting_deinit(struct reporting *reporting);

#endif
