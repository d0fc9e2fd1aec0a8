/* From a request to published code, with what that cost. */
#include <inttypes.h>

#include "base/error.h"
#include "base/kernel.h"
#include "wasm/tier/dumps.h"

static const wasm_counter *running_counts(const void *module, uint32_t function)
{
    return ((const fw_wasm_module *)module)->routines[function].counts;
}

static void count(struct tier_statistics *statistics, const struct compiler *compiler)
{
    const struct wasm_body *body =
        &compiler->request.module->functions.items[compiler->request.function];
    *(compiler->request.loop ? &statistics->loops : &statistics->functions) += 1;
    statistics->bytes += body->end - body->start;
    statistics->inlined_bytes += compiler->record.bytes - (body->end - body->start);
    statistics->code_bytes += compiler->code.size;
    statistics->most_memory = MAX(statistics->most_memory, compiler->work.used);
    for (unsigned pass = 0; pass < IR_PASS_COUNT; pass++)
        statistics->steps[pass] += compiler->work.step_counts[pass];
}

static fw_status compile(struct tiering *tiering, struct tier_unit *unit, fw_replay **dump,
                         fw_error *error)
{
    struct compiler *compiler = &tiering->compiler;
    struct build_request request = {&unit->module->decoded, unit->function, unit->loop,
                                    unit->may_exit,         running_counts, unit->module};
    if (!compiler->templates && !compiler_init(compiler)) {
        compiler_deinit(compiler);
        *compiler = (struct compiler){0};
        return FAIL(error, FW_ERROR_MEMORY,
                    "out of memory: the compiler needs 2.5 GB of addresses");
    }
    compiler->is_cancelled = &tiering->is_ending;
    fw_status status = compiler_run(compiler, &request, &tiering->options.compiler, tiering->steps,
                                    stderr, dump, error);
    unit->inputs = dumps_inputs_of(compiler);
    return status;
}

void tier_make_code(struct tiering *tiering, struct tier_unit *unit)
{
    char buffer[WASM_UNNAMED_SIZE];
    const char *name = wasm_function_name(&unit->module->decoded, unit->function, buffer);
    struct tier_statistics *statistics = &tiering->statistics;
    if (!fw_steps_take(tiering->steps, "%s is compiled", name))
        return;
    uint64_t start = clock_now(CLOCK_MONOTONIC);
    fw_replay *dump = NULL;
    fw_error error;
    fw_status status = compile(tiering, unit, statistics->failures == 0 ? &dump : NULL, &error);
    if (status == FW_OK && tiering->compiler.code.bytes)
        status = tier_publish(tiering, unit, name, &error);
    if (status == FW_OK && unit->entry) {
        statistics->nanoseconds += clock_now(CLOCK_MONOTONIC) - start;
        count(statistics, &tiering->compiler);
        if (build_is_listed(tiering->options.dumped, &unit->module->decoded, unit->function))
            dumps_save_healthy(tiering, unit);
    }
    if (status != FW_OK && statistics->failures++ == 0)
        dumps_report_failure(tiering, unit, dump, &error);
    fw_replay_destroy(dump);
}

void tier_print_statistics(const struct tiering *tiering)
{
    const struct tier_statistics *all = &tiering->statistics;
    fprintf(stderr,
            "compiled: %" PRIu64 " functions, %" PRIu64 " loops, %" PRIu64 " failures\n"
            "bytes: %" PRIu64 " of bytecode, %" PRIu64 " inlined, %" PRIu64 " of code\n"
            "cost: %.3f ms, at most %" PRIu64 " KB\n"
            "exits: %" PRIu64 " on cold paths, %" PRIu64 " for other targets, %" PRIu64 " forced\n"
            "steps:",
            all->functions, all->loops, all->failures, all->bytes, all->inlined_bytes,
            all->code_bytes, (double)all->nanoseconds / 1e6, all->most_memory >> 10,
            fw_deopt_exit_count(tiering->deopt, IR_REASON_COLD),
            fw_deopt_exit_count(tiering->deopt, IR_REASON_TARGET),
            fw_deopt_exit_count(tiering->deopt, IR_REASON_FORCED));
    for (unsigned pass = IR_PASS_INLINE; pass <= IR_PASS_DSE; pass++)
        fprintf(stderr, " %" PRIu64 " %s%c", all->steps[pass], ir_pass_names[pass],
                pass < IR_PASS_DSE ? ',' : '\n');
}
