/* Repeats the compilation in a dump. */
#ifndef WASM_TIER_REPLAY_H
#define WASM_TIER_REPLAY_H

#include "wasm/tier/compile.h"
#include "wasm/tier/options.h"

struct replayer {
    fw_replay *dump;
    struct wasm_module module;
    struct tier_options options;
    struct build_request request;
    const wasm_counter **counts; /* by function */
    struct compiler compiler;
};

/* `options` are added to the dump's, and may be NULL. Deinitialize it even after a failure. */
fw_status replayer_init(struct replayer *replayer, const char *path, const char *options,
                        fw_error *error);
void replayer_deinit(struct replayer *replayer);

/* FW_ERROR_FAULT if the compilation fails. */
fw_status replayer_run(struct replayer *replayer, FILE *trace, fw_error *error);

/* After a run that has failed: finds the fewest sites and passes with which it fails in the same
 * pass, and runs with those. `options` gets the text that asks for them, to free. */
fw_status replayer_reduce(struct replayer *replayer, char **options, fw_error *error);

#endif
