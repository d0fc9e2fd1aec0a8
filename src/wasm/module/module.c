/* A module's frame: its header, the order of its sections, and the names in it. */
#include "wasm/module/module.h"

#include <stdio.h>

#include "base/error.h"
#include "wasm/module/sections.h"
#include "wasm/module/validate.h"

enum { TAG_SECTION = 13, FUNCTION_NAMES = 1, COMPONENT_LAYER = 1, MAX_NAME = 4000 };

struct loading {
    struct wasm_module *module;
    struct wasm_failure failure;
    struct wasm_validator validator;
    struct bytes names;
};

const char *wasm_type_name(char type)
{
    static const char *const names[128] = {['i'] = "i32", ['I'] = "i64",     ['f'] = "f32",
                                           ['F'] = "f64", ['r'] = "funcref", ['e'] = "externref"};
    return names[(unsigned char)type] ?: "a value";
}

const char *wasm_function_name(const struct wasm_module *module, uint32_t function,
                               char buffer[WASM_UNNAMED_SIZE])
{
    if (module->functions.items[function].name)
        return module->functions.items[function].name;
    snprintf(buffer, WASM_UNNAMED_SIZE, "wasm-function[%u]", function);
    return buffer;
}

static void read_header(struct wasm_decoder *decoder)
{
    const uint8_t *at = decoder->at;
    if (decoder->end - at < 4 || memcmp(wasm_take(decoder, 4), "\0asm", 4) != 0) {
        const char *text = (const char *)at + strspn((const char *)at, " \t\r\n\xef\xbb\xbf");
        wasm_reject(decoder->failure, at, "%s",
                    *text == '(' || *text == ';'
                        ? "this is the text format; wat2wasm makes a binary module of it"
                        : "not a WebAssembly module: magic header not detected");
    }
    uint32_t version;
    memcpy(&version, wasm_take(decoder, sizeof version), sizeof version);
    if (version >> 16 == COMPONENT_LAYER)
        wasm_lack(decoder->failure, at + 4, "the component model");
    if (version != 1)
        wasm_reject(decoder->failure, at + 4, "unknown binary version %u", version);
}

static void read_custom_section(struct loading *loading, struct wasm_decoder *decoder)
{
    struct bytes name = wasm_read_name(decoder);
    if (bytes_equal(name, bytes_of_string("name")))
        loading->names = (struct bytes){decoder->at, (size_t)(decoder->end - decoder->at)};
    loading->module->has_dwarf |= bytes_equal(name, bytes_of_string(".debug_info"));
}

static void read_sections(struct loading *loading, struct wasm_decoder *file)
{
    static const uint8_t ranks[WASM_SECTION_COUNT] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 10};
    for (unsigned rank = 0; file->at < file->end;) {
        const uint8_t *at = file->at;
        uint8_t id = wasm_read_byte(file);
        if (id == TAG_SECTION)
            wasm_lack(file->failure, at, "exception handling");
        if (id >= WASM_SECTION_COUNT)
            wasm_reject(file->failure, at, "malformed section id %u", id);
        uint32_t size = wasm_read_count(file, "bytes of a section", WASM_MAX_MODULE_SIZE);
        const uint8_t *start = wasm_take(file, size);
        struct wasm_decoder section = {start, start + size, file->failure};
        if (id == WASM_SECTION_CUSTOM) {
            read_custom_section(loading, &section);
            continue;
        }
        if (ranks[id] <= rank)
            wasm_reject(file->failure, at, "section %u is repeated or out of order", id);
        rank = ranks[id];
        loading->module->sections[id] = (struct bytes){start, size};
        wasm_read_section(loading->module, id, &section);
        if (section.at != section.end)
            wasm_reject(file->failure, section.at, "section size mismatch");
    }
}

static void name_function(struct loading *loading, uint64_t index, struct bytes name)
{
    struct wasm_module *module = loading->module;
    if (index >= module->functions.count || name.size == 0 || !*name.data ||
        module->functions.items[index].name)
        return;
    name.size = MIN(name.size, MAX_NAME);
    module->functions.items[index].name = arena_copy(&module->arena, name);
    wasm_require(&loading->failure, module->functions.items[index].name);
}

/* The format says that a corrupt name section leaves the module valid. */
static void read_names(struct loading *loading)
{
    for (struct reader reader = reader_of(loading->names); reader_left(&reader) > 0;) {
        uint8_t id = read_u8(&reader);
        struct reader map = reader_of(read_bytes(&reader, read_uleb(&reader)));
        for (read_uleb(&map); id == FUNCTION_NAMES && reader_left(&map) > 0;) {
            uint64_t index = read_uleb(&map);
            name_function(loading, index, read_bytes(&map, read_uleb(&map)));
        }
    }
    for (size_t i = 0; i < loading->module->exports.count; i++) {
        const struct wasm_link *link = &loading->module->exports.items[i];
        if (link->kind == FW_WASM_FUNCTION)
            name_function(loading, link->index, link->name);
    }
}

static fw_status load(struct loading *loading)
{
    if (setjmp(loading->failure.target))
        return loading->failure.status;
    struct wasm_module *module = loading->module;
    struct wasm_decoder file = {module->bytes.data, module->bytes.data + module->bytes.size,
                                &loading->failure};
    read_header(&file);
    read_sections(loading, &file);
    if (module->functions.count > module->imported[FW_WASM_FUNCTION] &&
        !module->sections[WASM_SECTION_CODE].data)
        wasm_reject(file.failure, file.at, "unexpected end: the functions have no code section");
    if (module->data_count != NO_INDEX && module->data_count != module->data.count)
        wasm_reject(file.failure, file.at, "data count and data section have inconsistent lengths");
    read_names(loading);
    wasm_validate(&loading->validator, module, &loading->failure);
    return FW_OK;
}

fw_status wasm_module_init(struct wasm_module *module, const char *name, struct bytes bytes,
                           fw_error *error)
{
    *module = (struct wasm_module){.start = NO_INDEX, .data_count = NO_INDEX};
    if (bytes.size > WASM_MAX_MODULE_SIZE)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "%s: a module may have at most 1 GB", name);
    module->name = arena_copy(&module->arena, bytes_of_string(name));
    module->bytes = (struct bytes){arena_copy(&module->arena, bytes), bytes.size};
    if (!module->name || !module->bytes.data)
        return FAIL_MEMORY(error);
    struct loading loading = {module, .failure = {.error = error, module, NO_INDEX}};
    fw_status status = load(&loading);
    wasm_validator_deinit(&loading.validator);
    return status;
}

void wasm_module_deinit(struct wasm_module *module)
{
    vector_deinit(&module->types);
    vector_deinit(&module->imports);
    vector_deinit(&module->exports);
    vector_deinit(&module->functions);
    vector_deinit(&module->tables);
    vector_deinit(&module->globals);
    vector_deinit(&module->elements);
    vector_deinit(&module->data);
    interner_deinit(&module->export_names);
    arena_deinit(&module->arena);
}
