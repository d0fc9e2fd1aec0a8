#include "wasm/runtime/link.h"

#include "base/error.h"
#include "base/writer.h"

/* The number of an offer's name, which is added if `adds`. NO_INDEX if it is absent. */
static fw_status number_of(fw_wasm *engine, struct bytes module, struct bytes name, bool adds,
                           uint32_t *number, fw_error *error)
{
    struct writer key = writer_growing();
    write_uleb(&key, module.size);
    write_bytes(&key, module.data, module.size);
    write_bytes(&key, name.data, name.size);
    *number = adds && !key.failed ? interner_add(&engine->offer_names, writer_bytes(&key))
                                  : interner_find(&engine->offer_names, writer_bytes(&key));
    bool has_failed = key.failed || (adds && *number == NO_INDEX);
    writer_deinit(&key);
    return has_failed ? FAIL_MEMORY(error) : FW_OK;
}

static fw_status offer(fw_wasm *engine, const char *module, struct bytes name,
                       struct wasm_external external, fw_error *error)
{
    uint32_t number;
    if (!vector_reserve(&engine->offers, engine->offers.count + 1))
        return FAIL_MEMORY(error);
    TRY(number_of(engine, bytes_of_string(module), name, true, &number, error));
    engine->offers.items[number] = external;
    engine->offers.count = engine->offer_names.keys.count;
    return FW_OK;
}

fw_status fw_wasm_define(fw_wasm *engine, const char *module, const char *name,
                         const char *signature, fw_wasm_host *host, void *context, fw_error *error)
{
    const char *colon = signature + strspn(signature, "iIfFre");
    if (*colon != ':' || colon[1 + strspn(colon + 1, "iIfFre")] != 0)
        return FAIL(error, FW_ERROR_ARGUMENT, "%s.%s: '%s' is not a signature, such as 'iI:F'",
                    module, name, signature);
    struct wasm_host binding = {.call = host, .context = context};
    struct wasm_external external = {arena_copy(&engine->arena, KEY_OF(binding)),
                                     .signature =
                                         arena_copy(&engine->arena, bytes_of_string(signature))};
    if (!external.host || !external.signature)
        return FAIL_MEMORY(error);
    return offer(engine, module, bytes_of_string(name), external, error);
}

fw_status fw_wasm_register(fw_wasm_instance *instance, const char *module, fw_error *error)
{
    const struct wasm_module *decoded = &instance->module->decoded;
    instance->is_shared = true;
    for (uint32_t i = 0; i < decoded->exports.count; i++)
        TRY(offer(instance->engine, module, decoded->exports.items[i].name,
                  (struct wasm_external){.instance = instance, .export = i}, error));
    return FW_OK;
}

static fw_status check_signature(const fw_wasm_instance *instance, uint32_t index,
                                 const char *offered, fw_error *error)
{
    const char *wanted = wasm_signature_of(&instance->module->decoded, index)->params;
    if (strcmp(wanted, offered) == 0)
        return FW_OK;
    return FAIL(error, FW_ERROR_MISMATCH, "incompatible import type: '%s' is wanted, not '%s'",
                wanted, offered);
}

static bool limits_match(struct wasm_limits wanted, struct wasm_limits offered, uint64_t size)
{
    return size >= wanted.min && offered.max <= wanted.max && offered.has_max >= wanted.has_max;
}

/* For all but functions. False if the types do not match. */
static bool bind_object(fw_wasm_instance *instance, const struct wasm_link *import,
                        const struct wasm_external *external)
{
    const struct wasm_module *module = &instance->module->decoded;
    fw_wasm_instance *owner = external->instance;
    const fw_wasm_export *export = &owner->exports[external->export];
    if (import->kind == FW_WASM_MEMORY) {
        const struct wasm_memory *memory = instance->memory = owner->memory;
        return limits_match(module->memory, memory->limits, memory->size / WASM_PAGE_SIZE);
    }
    if (import->kind == FW_WASM_TABLE) {
        const struct wasm_table_type *wanted = &module->tables.items[import->index];
        const struct wasm_table *table = *wasm_table_at(instance, import->index) =
            *wasm_table_at(owner, owner->module->decoded.exports.items[external->export].index);
        return wanted->type == table->declared.type &&
               limits_match(wanted->limits, table->declared.limits, table->size);
    }
    const struct wasm_global_type *wanted = &module->globals.items[import->index];
    instance->cells[import->index] =
        wanted->is_mutable ? (uintptr_t)export->global : export->global->bits;
    return wanted->type == *export->type && wanted->is_mutable == export->is_mutable;
}

static fw_status bind(fw_wasm_instance *instance, const struct wasm_link *import,
                      const struct wasm_external *external, fw_error *error)
{
    static const char *const kinds[] = {"function", "table", "memory", "global"};
    const fw_wasm_export *export =
        external->host ? NULL : &external->instance->exports[external->export];
    fw_wasm_kind kind = export ? export->kind : FW_WASM_FUNCTION;
    if (kind != import->kind)
        return FAIL(error, FW_ERROR_MISMATCH, "incompatible import type: a %s is wanted, not a %s",
                    kinds[import->kind], kinds[kind]);
    if (!export) {
        wasm_function_at(instance, import->index)->host = external->host;
        return check_signature(instance, import->index, external->signature, error);
    }
    if (kind == FW_WASM_FUNCTION) {
        wasm_function_at(instance, import->index)->self = export->function;
        return check_signature(instance, import->index, export->type, error);
    }
    if (bind_object(instance, import, external))
        return FW_OK;
    return FAIL(error, FW_ERROR_MISMATCH,
                "incompatible import type: the %s has another type or other limits", kinds[kind]);
}

fw_status wasm_link(fw_wasm_instance *instance, wasm_provider *provider, fw_error *error)
{
    const struct wasm_module *module = &instance->module->decoded;
    bool is_shared = false;
    for (size_t i = 0; i < module->imports.count; i++) {
        const struct wasm_link *import = &module->imports.items[i];
        uint32_t number;
        TRY(number_of(instance->engine, import->module, import->name, false, &number, error));
        char signature[WASM_PROVIDED_SIGNATURE_SIZE];
        struct wasm_external external = {.signature = signature};
        if (number != NO_INDEX)
            external = instance->engine->offers.items[number];
        else if (provider)
            external.host = provider(import, signature);
        fw_status status = external.host || external.instance
                               ? bind(instance, import, &external, error)
                               : FAIL(error, FW_ERROR_UNDEFINED, "unknown import");
        if (status != FW_OK) {
            error_prefix(error, "%s: %.100s.%.100s", module->name, import->module.data,
                         import->name.data);
            return status;
        }
        is_shared |= !external.host;
    }
    instance->is_shared = is_shared;
    return FW_OK;
}
