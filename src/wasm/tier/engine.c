/* An engine's life, and its modules. */
#include "base/error.h"
#include "wasm/interp/interp.h"
#include "wasm/tier/dumps.h"
#include "wasm/wasi/wasi.h"

static const void *never_compile(const fw_wasm_function *function, uint32_t loop)
{
    (void)loop;
    function->routine->fuel = INT32_MAX;
    return NULL;
}

static fw_status prepare_compiling(struct tiering *tiering, fw_error *error)
{
    fw_wasm *engine = tiering->engine;
    struct tier_options *options = &tiering->options;
    bool is_at_once = engine->options.tier == FW_WASM_TIER_JIT;
    if (options->stop_after != UINT64_MAX)
        TRY(fw_steps_create(options->stop_after, &tiering->own_steps, error));
    tiering->steps = engine->options.steps ?: tiering->own_steps;
    options->is_synchronous |= is_at_once || tiering->steps || options->compiles_all;
    engine->first_fuel = is_at_once ? 0 : (int32_t)options->threshold;
    engine->deopt_every = (uint32_t)options->deopt_every;
    TRY(fw_frame_create(&tiering->frame, error));
    TRY(fw_frame_create(&tiering->exit_frame, error));
    TRY(fw_states_create(&tiering->states, error));
    TRY(tier_open_crossings(tiering, error));
    tiering->has_agent = fw_crash_add_agent("compilations", dumps_agent, tiering, NULL) == FW_OK;
    return FW_OK;
}

static fw_status prepare(fw_wasm *engine, const fw_wasm_options *given, fw_error *error)
{
    fw_wasm_options *options = &engine->options;
    TRY(options_copy(given, options, sizeof *options, error));
    if ((unsigned)options->tier > FW_WASM_TIER_JIT)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "the options have a tier of a later version");
    if (options->flags & ~(unsigned)FW_WASM_GUARD_PAGES)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "the options have flags of a later version");
    TRY(tier_options_parse(&engine->tiering->options, options->jit, error));
    /* As text, so that a compile dump has it. */
    if (!(options->flags & FW_WASM_GUARD_PAGES))
        TRY(tier_options_parse(&engine->tiering->options, "check-bounds", error));
    if (!interp_init(engine) || (options->replay_program &&
                                 !(options->replay_program = arena_copy(
                                       &engine->arena, bytes_of_string(options->replay_program)))))
        return FAIL_MEMORY(error);
    TRY(fw_jit_create(NULL, &engine->jit, error));
    engine->tiers.heat = never_compile;
    if (options->tier == FW_WASM_TIER_INTERP)
        return FW_OK;
    if (x64_is_supported())
        return prepare_compiling(engine->tiering, error);
    if (options->tier == FW_WASM_TIER_JIT)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "compiled code needs AVX2 and BMI2");
    wasm_warn(engine, "all is interpreted, since compiled code needs AVX2 and BMI2");
    return FW_OK;
}

fw_status fw_wasm_create(const fw_wasm_options *options, fw_wasm **engine, fw_error *error)
{
    *engine = NULL;
    struct {
        fw_wasm engine;
        struct tiering tiering;
    } *both = calloc(1, sizeof *both);
    if (!both)
        return FAIL_MEMORY(error);
    struct tiering *tiering = both->engine.tiering = &both->tiering;
    *tiering = (struct tiering){&both->engine, .lock = PTHREAD_MUTEX_INITIALIZER,
                                .has_work = PTHREAD_COND_INITIALIZER};
    tier_options_init(&tiering->options);
    list_init(&both->engine.instances);
    list_init(&tiering->waiting);
    list_init(&tiering->finished);
    list_init(&tiering->installed);
    fw_status status = prepare(&both->engine, options, error);
    if (status == FW_OK)
        *engine = &both->engine;
    else
        fw_wasm_destroy(&both->engine);
    return status;
}

void fw_wasm_destroy(fw_wasm *engine)
{
    if (!engine)
        return;
    struct tiering *tiering = engine->tiering;
    if (tiering->has_agent)
        fw_crash_remove_agent(dumps_agent, tiering);
    tier_stop(tiering);
    if (tiering->options.has_statistics && tiering->deopt)
        tier_print_statistics(tiering);
    LIST_FOR_EACH (fw_wasm_instance, instance, &engine->instances) {
        wasi_destroy(instance->wasi);
        wasm_instance_destroy(instance);
    }
    tier_close_crossings(tiering);
    fw_jit_destroy(engine->jit);
    fw_states_destroy(tiering->states);
    fw_frame_destroy(tiering->frame);
    fw_frame_destroy(tiering->exit_frame);
    fw_steps_destroy(tiering->own_steps);
    compiler_deinit(&tiering->compiler);
    tier_options_deinit(&tiering->options);
    interp_deinit(engine);
    wasm_engine_deinit(engine);
    free(engine);
}

/* A name that is misspelt would otherwise just do nothing. */
static void check_names(const fw_wasm_module *module, const char *option, const char *list)
{
    const struct wasm_module *decoded = &module->decoded;
    char *copy = list ? strdup(list) : NULL;
    for (char *rest = copy, *name; (name = strsep(&rest, "+"));) {
        uint32_t i = 0;
        while (i < decoded->functions.count && !build_is_listed(name, decoded, i))
            i++;
        if (i == decoded->functions.count)
            wasm_warn(module->engine, "%s has no function of %s=%s", decoded->name, option, name);
    }
    free(copy);
}

fw_status fw_wasm_load(fw_wasm *engine, const char *name, const void *bytes, size_t size,
                       fw_wasm_module **module, fw_error *error)
{
    const struct tier_options *options = &engine->tiering->options;
    TRY(wasm_add_module(engine, name, (struct bytes){bytes, size}, module, error));
    check_names(*module, "only", options->only);
    check_names(*module, "dump", options->dumped);
    check_names(*module, "inline", options->compiler.inlined);
    check_names(*module, "no-inline", options->compiler.not_inlined);
    if (options->compiles_all && engine->tiering->deopt)
        tier_compile_all(*module);
    return FW_OK;
}
