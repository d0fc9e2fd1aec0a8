/* From a request to code that every tool can see. */
#include <framewright/crash.h>
#include <inttypes.h>
#include <time.h>

#include "base/error.h"
#include "base/kernel.h"
#include "wasm/build/listing.h"
#include "wasm/tier/dumps.h"

static void describe_frame(fw_frame *frame, const struct x64_code *code)
{
    fw_frame_reset(frame);
    IR_EACH (step, code->steps) {
        // clang-format off
        switch (step.kind) {
        case X64_PUSH: fw_frame_push(frame, step.at, (unsigned)step.argument); break;
        case X64_POP: fw_frame_pop(frame, step.at, (unsigned)step.argument); break;
        case X64_GROW: fw_frame_grow(frame, step.at, step.argument); break;
        case X64_BEGIN_EPILOGUE: fw_frame_begin_epilogue(frame); break;
        case X64_END_EPILOGUE: fw_frame_end_epilogue(frame, step.at); break;
        case X64_FRAMELESS: fw_frame_enter(frame, step.at, frame, 0); break;
        }
        // clang-format on
    }
}

static void describe_value(fw_states *states, const struct x64_exit_value *value)
{
    fw_type type = (fw_type)(value->type - IR_I32 + FW_TYPE_I32);
    if (value->kind == X64_IN_REGISTER)
        fw_states_register(states, type, (unsigned)value->where);
    else if (value->kind == X64_IN_SLOT)
        fw_states_slot(states, type, FW_X86_64_RSP, (ptrdiff_t)value->where);
    else
        fw_states_constant(states, type, value->where);
}

/* In the form that interp_resume takes. Returns the values that are left. */
static const struct x64_exit_value *describe_state(fw_states *states, const struct ir_state *state,
                                                   const struct x64_exit_value *values)
{
    if (state->caller)
        values = describe_state(states, state->caller, values);
    fw_states_frame(states, state->function, state->position);
    for (uint32_t i = 0; i < state->local_count + state->height; i++) {
        if (i >= state->local_count || listing_has(state->live, i))
            describe_value(states, values++);
        else
            fw_states_dead(states, FW_TYPE_I64);
    }
    if (!state->caller)
        fw_states_register(states, FW_TYPE_I64, FW_X86_64_R14);
    return values;
}

static fw_status publish_described(struct tiering *tiering, struct tier_unit *unit,
                                   fw_function *function, fw_error *error)
{
    const struct x64_code *code = &tiering->compiler.code;
    fw_jit *jit = tiering->engine->jit;
    void *address;
    TRY(fw_jit_allocate(jit, code->size, &address, error));
    TRY(fw_jit_write(jit, address, code->bytes, code->size, error));
    describe_frame(tiering->frame, code);
    function->code = address;
    function->code_size = code->exits_at;
    function->frame = tiering->frame;
    fw_frame_reset(tiering->exit_frame);
    fw_frame_enter(tiering->exit_frame, 0, tiering->frame, code->body_at);
    fw_function both[] = {*function,
                          {sizeof *function, WASM_EXITED_NAME, (uint8_t *)address + code->exits_at,
                           code->code_size - code->exits_at, .frame = tiering->exit_frame}};
    fw_states_reset(tiering->states);
    IR_EACH (exit, code->exits) {
        fw_states_begin(tiering->states, exit.at, exit.reason);
        describe_state(tiering->states, exit.state, exit.values);
    }
    fw_unit *published;
    TRY(code->exits.count > 0
            ? fw_deopt_publish(tiering->deopt, both, 2, tiering->states, unit, &published, error)
            : fw_jit_publish(jit, function, 1, NULL, error));
    unit->entry = address;
    unit->size = code->code_size;
    return FW_OK;
}

static fw_status publish(struct tiering *tiering, struct tier_unit *unit, const char *name,
                         fw_error *error)
{
    FW_PHASE("publishing", name);
    const struct compiler *compiler = &tiering->compiler;
    struct wasm_description description;
    bool has_memory =
        wasm_describe(unit->module, compiler->record.sites.items, compiler->record.sites.count,
                      compiler->code.places.items, compiler->code.places.count, &description);
    fw_status status = has_memory ? publish_described(tiering, unit, &description.function, error)
                                  : FAIL_MEMORY(error);
    wasm_description_deinit(&description);
    if (status != FW_OK)
        error_prefix(error, "publishing %.150s", name);
    return status;
}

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
        return FAIL(error, FW_ERROR_MEMORY, "the compiler needs 2.5 GB of addresses");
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
        status = publish(tiering, unit, name, &error);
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
