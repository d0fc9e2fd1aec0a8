/* The flags of `symbolize`, which are llvm-symbolizer's. */
#ifndef CLI_SYMBOLIZE_OPTIONS_H
#define CLI_SYMBOLIZE_OPTIONS_H

#include "cli/answer.h"
#include "cli/cli.h"

enum { WANTS_HELP = -1 };

struct symbolize_options {
    const char *module; /* that of --obj */
    struct answer_style style;
    bool with_inlines;
    uint64_t adjustment;
    unsigned flags; /* a set of fw_symbols_flags */
    folder_list debug_dirs;
};

/* Changes what the flags name. Returns an exit status, or WANTS_HELP. */
int symbolize_parse(struct symbolize_options *chosen, int argc, char **argv);

#endif
