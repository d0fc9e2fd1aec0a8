#include "wasm/runtime/instance.h"

#include <sys/mman.h>

#include "base/error.h"
#include "wasm/runtime/helpers.h"

static void add_functions(fw_wasm_instance *instance)
{
    fw_wasm_module *module = instance->module;
    const struct wasm_module *decoded = &module->decoded;
    for (uint32_t i = 0; i < decoded->types.count; i++)
        *(uint64_t *)wasm_field(instance, wasm_signature_offset(decoded, i)) =
            module->signatures[i];
    for (uint32_t i = 0; i < decoded->functions.count; i++) {
        fw_wasm_function *function = wasm_function_at(instance, i);
        *function = (fw_wasm_function){
            .entry = module->routines[i].entry ?: instance->stubs.leave,
            .instance = instance,
            .self = function,
            .routine = i < decoded->imported[FW_WASM_FUNCTION] ? NULL : &module->routines[i],
            .signature = module->signatures[decoded->functions.items[i].type],
            .index = i};
    }
}

fw_wasm_instance *wasm_instance_create(fw_wasm_module *module)
{
    const struct wasm_module *decoded = &module->decoded;
    fw_wasm *engine = module->engine;
    fw_wasm_instance *instance =
        calloc(1, wasm_function_offset(decoded, (uint32_t)decoded->functions.count));
    if (!instance)
        return NULL;
    *instance = (fw_wasm_instance){.stack_limit = engine->stack_limit,
                                   .stubs = engine->stubs,
                                   .memory = &instance->own_memory,
                                   .overflow = engine->overflow,
                                   .countdown = engine->deopt_every,
                                   .engine = engine,
                                   .module = module};
    memcpy((void *)instance->helpers, (const void *)wasm_helpers, sizeof instance->helpers);
    list_add_after(&engine->instances, &instance->link);
    add_functions(instance);
    return instance;
}

void wasm_instance_destroy(fw_wasm_instance *instance)
{
    list_remove(&instance->link);
    if (instance->own_memory.base)
        munmap(instance->own_memory.base, WASM_RESERVATION);
    for (size_t i = 0; instance->own_tables && i < instance->module->decoded.tables.count; i++)
        free(instance->own_tables[i].elements);
    arena_deinit(&instance->arena);
    free(instance);
}

uint64_t wasm_evaluate(fw_wasm_instance *instance, struct wasm_constant constant)
{
    if (constant.opcode == WASM_REF_FUNC)
        return (uintptr_t)wasm_function_at(instance, (uint32_t)constant.value)->self;
    return constant.opcode == WASM_GLOBAL_GET ? instance->cells[constant.value] : constant.value;
}

static fw_status allocate_memory(fw_wasm_instance *instance, fw_error *error)
{
    const struct wasm_module *module = &instance->module->decoded;
    void *base =
        mmap(NULL, WASM_RESERVATION, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        return FAIL_ERRNO(error, "%s: its memory needs 8 GB of addresses", module->name);
    instance->own_memory = (struct wasm_memory){base, 0, module->memory};
    return wasm_memory_grow(&instance->own_memory, module->memory.min) ? FW_OK : FAIL_MEMORY(error);
}

static bool allocate_tables(fw_wasm_instance *instance)
{
    const struct wasm_module *module = &instance->module->decoded;
    instance->own_tables =
        arena_allocate(&instance->arena, module->tables.count * sizeof *instance->own_tables);
    if (!instance->own_tables)
        return false;
    for (uint32_t i = module->imported[FW_WASM_TABLE]; i < module->tables.count; i++) {
        struct wasm_table *table = *wasm_table_at(instance, i) = &instance->own_tables[i];
        table->declared = module->tables.items[i];
        table->size = table->capacity = table->declared.limits.min;
        table->total = &instance->table_total;
        instance->table_total += table->size;
        table->elements = calloc(table->size + 1, sizeof *table->elements);
        if (!table->elements)
            return false;
    }
    return true;
}

static uint32_t *sizes_of(fw_wasm_instance *instance, const struct wasm_segment *segments,
                          size_t count)
{
    uint32_t *sizes = arena_allocate(&instance->arena, count * sizeof *sizes);
    for (size_t i = 0; sizes && i < count; i++)
        sizes[i] = segments[i].mode == WASM_DECLARATIVE ? 0 : segments[i].size;
    return sizes;
}

static const char *letter_of(char type)
{
    static const char letters[] = "i\0I\0f\0F\0r\0e";
    return memchr(letters, type, sizeof letters);
}

static fw_wasm_export export_of(fw_wasm_instance *instance, const struct wasm_link *link)
{
    const struct wasm_module *module = &instance->module->decoded;
    fw_wasm_export export = {(const char *)link->name.data, link->name.size, link->kind,
                             .type = ""};
    if (link->kind == FW_WASM_FUNCTION) {
        export.function = wasm_function_at(instance, link->index)->self;
        export.type = wasm_signature_of(module, link->index)->params;
    } else if (link->kind == FW_WASM_GLOBAL) {
        export.global = (fw_wasm_value *)wasm_global_at(instance, link->index);
        export.type = letter_of(module->globals.items[link->index].type);
        export.is_mutable = module->globals.items[link->index].is_mutable;
    } else if (link->kind == FW_WASM_TABLE) {
        export.type = letter_of(module->tables.items[link->index].type);
    }
    return export;
}

static void fill_last_addresses(fw_wasm_instance *instance)
{
    for (int64_t end = 0; end < WASM_TABLED_ENDS; end++)
        instance->last_addresses[end] = (int64_t)instance->memory->size - end;
}

void wasm_instance_note_growth(fw_wasm_instance *instance)
{
    if (instance->memory == &instance->own_memory && !instance->is_shared)
        return fill_last_addresses(instance);
    LIST_FOR_EACH (fw_wasm_instance, other, &instance->engine->instances) {
        if (other->memory == instance->memory)
            fill_last_addresses(other);
    }
}

fw_status wasm_instance_allocate(fw_wasm_instance *instance, fw_error *error)
{
    const struct wasm_module *module = &instance->module->decoded;
    if (module->has_memory && !module->imported[FW_WASM_MEMORY])
        TRY(allocate_memory(instance, error));
    instance->base = instance->memory->base;
    fill_last_addresses(instance);
    instance->element_sizes = sizes_of(instance, module->elements.items, module->elements.count);
    instance->data_sizes = sizes_of(instance, module->data.items, module->data.count);
    instance->exports =
        arena_allocate(&instance->arena, module->exports.count * sizeof *instance->exports);
    if (!instance->element_sizes || !instance->data_sizes || !instance->exports ||
        !allocate_tables(instance))
        return FAIL_MEMORY(error);
    for (size_t i = module->imported[FW_WASM_GLOBAL]; i < module->globals.count; i++)
        instance->cells[i] = wasm_evaluate(instance, module->globals.items[i].initial);
    for (size_t i = 0; i < module->exports.count; i++)
        instance->exports[i] = export_of(instance, &module->exports.items[i]);
    return FW_OK;
}

static void copy_segments(fw_wasm_instance *instance, const struct wasm_segment *segments,
                          size_t count, wasm_helper *copy, uint32_t *sizes)
{
    for (uint32_t i = 0; i < count; i++) {
        if (segments[i].mode != WASM_ACTIVE)
            continue;
        copy(instance, wasm_evaluate(instance, segments[i].offset), 0, sizes[i], i,
             segments[i].table);
        sizes[i] = 0;
    }
}

void wasm_instance_fill(fw_wasm_instance *instance)
{
    const struct wasm_module *module = &instance->module->decoded;
    copy_segments(instance, module->elements.items, module->elements.count,
                  wasm_helpers[WASM_HELPER_TABLE_INIT], instance->element_sizes);
    copy_segments(instance, module->data.items, module->data.count,
                  wasm_helpers[WASM_HELPER_MEMORY_INIT], instance->data_sizes);
}

const fw_wasm_export *fw_wasm_export_at(const fw_wasm_instance *instance, size_t index)
{
    return index < instance->module->decoded.exports.count ? &instance->exports[index] : NULL;
}

const fw_wasm_export *fw_wasm_find(const fw_wasm_instance *instance, const char *name)
{
    return fw_wasm_export_at(
        instance, interner_find(&instance->module->decoded.export_names, bytes_of_string(name)));
}

uint8_t *fw_wasm_memory(const fw_wasm_instance *instance, size_t *size)
{
    *size = instance->memory->size;
    return instance->base;
}
