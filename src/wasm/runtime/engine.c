#include "wasm/runtime/engine.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "wasm/runtime/float_mode.h"

void wasm_warn(const fw_wasm *engine, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    IN_HOSTS_FLOAT_MODE();
    if (engine->options.warn)
        engine->options.warn(engine->options.context, message);
}

static void destroy_module(fw_wasm_module *module)
{
    wasm_module_deinit(&module->decoded);
    fw_symbols_destroy(module->symbols);
    interner_deinit(&module->source_strings);
    free(module);
}

static bool prepare_module(fw_wasm_module *module)
{
    struct wasm_module *decoded = &module->decoded;
    module->routines =
        arena_allocate(&decoded->arena, decoded->functions.count * sizeof *module->routines);
    module->signatures =
        arena_allocate(&decoded->arena, decoded->types.count * sizeof *module->signatures);
    if (!module->routines || !module->signatures)
        return false;
    for (size_t i = 0; i < decoded->functions.count; i++)
        module->routines[i].fuel = module->engine->first_fuel;
    for (size_t i = 0; i < decoded->types.count; i++) {
        module->signatures[i] = interner_add(&module->engine->signatures,
                                             bytes_of_string(decoded->types.items[i].params));
        if (module->signatures[i] == NO_INDEX)
            return false;
    }
    return true;
}

fw_status wasm_add_module(fw_wasm *engine, const char *name, struct bytes bytes,
                          fw_wasm_module **module, fw_error *error)
{
    *module = malloc(sizeof **module);
    if (!*module)
        return FAIL_MEMORY(error);
    **module = (fw_wasm_module){.engine = engine, .source_lock = PTHREAD_MUTEX_INITIALIZER};
    fw_status status = wasm_module_init(&(*module)->decoded, name, bytes, error);
    if (status == FW_OK && !(prepare_module(*module) && vector_push(&engine->modules, *module)))
        status = FAIL_MEMORY(error);
    if (status != FW_OK) {
        destroy_module(*module);
        *module = NULL;
    }
    return status;
}

void wasm_engine_deinit(fw_wasm *engine)
{
    for (size_t i = 0; i < engine->modules.count; i++)
        destroy_module(engine->modules.items[i]);
    vector_deinit(&engine->modules);
    vector_deinit(&engine->offers);
    vector_deinit(&engine->last.frames);
    interner_deinit(&engine->signatures);
    interner_deinit(&engine->offer_names);
    arena_deinit(&engine->arena);
}
