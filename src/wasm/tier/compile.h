/* One compilation: a function of the request, the counts and the options, and of nothing else. */
#ifndef WASM_TIER_COMPILE_H
#define WASM_TIER_COMPILE_H

#include "wasm/build/build.h"
#include "wasm/x64/x64.h"

#define TIER_COMPILER_NAME "framewright-wasm"

/* One thread uses it, for one compilation after another. Their results last until the next. */
struct compiler {
    struct ir_work work;
    struct x64_templates *templates;
    const atomic_bool *is_cancelled; /* or NULL */

    struct build_request request;
    struct build_record record;
    struct x64_code code; /* without bytes if it was cancelled */
    uint64_t steps_left;  /* at the start */
};

bool compiler_init(struct compiler *compiler);
void compiler_deinit(struct compiler *compiler);

/* As fw_replay_protect. */
fw_status compiler_run(struct compiler *compiler, const struct build_request *request,
                       const struct ir_options *options, fw_steps *steps, FILE *trace,
                       fw_replay **dump, fw_error *error);

/* The pipeline, for fw_replay_create. */
fw_compiler compiler_pipeline;

/* One of the passes from fold to dce, with the tidying, printing and verifying after it. */
void compiler_optimize(struct ir_graph *graph, enum ir_pass pass);

#endif
