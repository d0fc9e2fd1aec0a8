/* The options of `--jit`. */
#ifndef WASM_TIER_OPTIONS_H
#define WASM_TIER_OPTIONS_H

#include "base/arena.h"
#include "wasm/ir/work.h"

/* Lists of functions are as in ir_options. */
struct tier_options {
    struct ir_options compiler;
    const char *only, *dumped, *dump_folder;
    uint64_t threshold, deopt_every, stop_after;
    bool is_synchronous, compiles_all, has_statistics, is_without_osr;
    const char *text; /* all that has been parsed */
    struct arena arena;
};

void tier_options_init(struct tier_options *options);
void tier_options_deinit(struct tier_options *options);

/* Adds to them. `text` may be NULL. */
fw_status tier_options_parse(struct tier_options *options, const char *text, fw_error *error);

#endif
