/* What the two targets for profgen share. */
#ifndef FUZZ_PROFGEN_H
#define FUZZ_PROFGEN_H

#include "fuzz.h"
#include "profgen/profgen.h"

static void ignore_warning(const char *message)
{
    (void)message;
}

/* The bits of `variety` choose among the flags. */
static void convert(const char *binary, const char *package, struct input input, size_t variety)
{
    struct profgen_options options = profgen_default_options();
    options.warn = ignore_warning;
    options.threads = 1;
    options.binary = binary;
    options.dwp = package;
    options.inputs.items = &input;
    options.inputs.count = 1;
    options.ignores_probes = variety & 1;
    options.ignores_stacks = variety >> 1 & 1;
    options.format = variety >> 2 & 1 ? FORMAT_TEXT : FORMAT_EXTENDED_BINARY;
    options.max_recursion_period = variety >> 3 & 1 ? 0 : NOT_SET;
    options.nests = variety >> 4 & 1;
    options.trims_cold = options.duplicates_into_base = variety >> 5 & 1;
    options.preinliner.is_on = variety >> 6 & 3;
    options.skips_symbolization = (variety >> 8 & 7) == 7;
    struct profgen run;
    fw_error error;
    profgen_run(&run, &options, &error);
    profgen_deinit(&run);
}

#endif
