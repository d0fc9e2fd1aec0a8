#include "profgen/options.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

/* Chunks are read one at a time, which keeps no more than these busy. */
enum { MAX_DEFAULT_THREADS = 8 };

static int64_t default_threads(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return MAX_DEFAULT_THREADS; /* there are more than the set holds */
    return MIN(CPU_COUNT(&allowed), MAX_DEFAULT_THREADS);
}

struct profgen_options profgen_default_options(void)
{
    return (struct profgen_options){
        .pid = NOT_SET,
        .sample_period = NOT_SET,
        .threads = default_threads(),
        .uses_offsets = true,
        .max_recursion_period = NOT_SET,
        .max_context_depth = NOT_SET,
        .max_tail_calls = NOT_SET,
        .cuts_at_unknown_callers = true,
        .infers_tail_calls = true,
        .preinliner = {.is_on = true,
                       .uses_code_size = true,
                       .sorts_cycles = true,
                       .hot_threshold = 1500,
                       .inlined_multiplier = 100,
                       .growth_limit = 12,
                       .min_size_limit = 100,
                       .max_size_limit = 50000},
        .hot_cutoff = 990000,
        .cold_cutoff = 999999,
        .hot_count = NOT_SET,
        .cold_count = NOT_SET,
        .merges_cold = NOT_SET,
        .cold_context_depth = 1,
        .nests = true,
        .density_cutoff = 990000,
        .format = FORMAT_EXTENDED_BINARY,
    };
}

void profgen_warn(const struct profgen_options *options, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    options->warn(message);
}
