/* The flags of profgen, in LLVM's manner: one dash or two, and a value after '=' or, for all but
 * switches, in the next word. */
#ifndef CLI_PROFGEN_FLAGS_H
#define CLI_PROFGEN_FLAGS_H

#include "profgen/options.h"

struct profgen_request {
    struct profgen_options options;
    const char *output;
    double density_threshold;
    bool shows_density, wants_help;
};

/* Returns an exit status, and has said why if it is not 0. Either way the request must be freed. */
int profgen_request_parse(struct profgen_request *request, char **words);
void profgen_request_deinit(struct profgen_request *request);

#endif
