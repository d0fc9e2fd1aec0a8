/* What steers a run of profgen. docs/profgen.md has the flag for each field. */
#ifndef PROFGEN_OPTIONS_H
#define PROFGEN_OPTIONS_H

#include <stdint.h>

#include "base/compiler.h"
#include "base/vector.h"

/* In a number: no limit, or no value of the user's. */
enum { NOT_SET = -1 };

enum input_kind { INPUT_PERF_SCRIPT, INPUT_PERF_DATA, INPUT_UNSYMBOLIZED };
enum profile_format { FORMAT_EXTENDED_BINARY, FORMAT_BINARY, FORMAT_TEXT };

struct input {
    enum input_kind kind;
    const char *path; /* "-" is standard input */
};

struct preinliner_options {
    bool is_on, uses_code_size, replays, sorts_cycles;
    int64_t hot_threshold, cold_threshold, inlined_multiplier;
    int64_t growth_limit, min_size_limit, max_size_limit;
};

struct profgen_options {
    const char *binary, *debug_binary, *dwp;
    bool is_kernel, ignores_probes;

    VECTOR(struct input) inputs;
    VECTOR(char *) events; /* the wanted ones; none means all */
    int64_t pid, sample_period, threads;
    bool ignores_stacks, ignores_branches;
    bool uses_offsets, offsets_from_first_segment;

    int64_t max_recursion_period, max_context_depth, max_tail_calls;
    bool cuts_at_unknown_callers;
    bool infers_tail_calls, fills_all_functions, recomputes_totals;

    struct preinliner_options preinliner;
    int64_t hot_cutoff, cold_cutoff, hot_count, cold_count;
    int64_t merges_cold; /* 0, 1 or NOT_SET */
    int64_t cold_context_depth;
    bool trims_cold, nests, duplicates_into_base;
    int64_t density_cutoff;

    enum profile_format format;
    bool skips_symbolization, uses_md5, lists_symbols;

    void (*warn)(const char *message);
    /* May be NULL. `size` is 0 for a pipe. One thread calls it at a time. */
    void (*show_progress)(const char *name, uint64_t done, uint64_t size);
};

/* llvm-profgen's, except that counts below a caller without debug information are kept. */
struct profgen_options profgen_default_options(void);

PRINTF_LIKE(2, 3) void profgen_warn(const struct profgen_options *options, const char *format, ...);

#endif
