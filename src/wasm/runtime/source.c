#include "wasm/runtime/source.h"

/* The levels of the module's own inlining that one site shows. The innermost are left out. */
enum { MAX_CHAIN = 48 };

struct describing {
    fw_wasm_module *module;
    const struct wasm_site *sites;
    struct wasm_description *out;
    uint32_t numbers[WASM_MAX_SITES]; /* of the engine's sites, among the published ones */
    bool has_lines[WASM_MAX_SITES];
    bool has_failed;
};

static void pass_warning(void *engine, const char *message)
{
    wasm_warn(engine, "%s", message);
}

static void seek_symbols(fw_wasm_module *module)
{
    const struct wasm_module *decoded = &module->decoded;
    if (!decoded->has_dwarf || module->has_sought_symbols)
        return;
    module->has_sought_symbols = true;
    fw_symbols_options options = {sizeof options, FW_SYMBOLS_PLAIN_NAMES, .warn = pass_warning,
                                  .context = module->engine};
    fw_error error;
    if (fw_symbols_create_from_image(decoded->name, decoded->bytes.data, decoded->bytes.size,
                                     &options, &module->symbols, &error) != FW_OK)
        wasm_warn(module->engine, "stacks will have no source lines: %s", error.message);
}

/* A copy that lasts, and that is the same pointer for the same text. */
static const char *keep(struct describing *describing, const char *text)
{
    struct interner *strings = &describing->module->source_strings;
    uint32_t index = interner_add(strings, bytes_of_string(text));
    describing->has_failed |= index == NO_INDEX;
    return index == NO_INDEX ? "" : interner_key(strings, index);
}

/* The innermost frame, which lasts until the next call; or NULL if DWARF has no file for it. */
static const fw_source_frame *look_up(const struct describing *describing, uint32_t offset)
{
    fw_wasm_module *module = describing->module;
    const uint8_t *code = module->decoded.sections[WASM_SECTION_CODE].data;
    const fw_source_frame *frame;
    if (!module->symbols ||
        fw_symbols_lookup(module->symbols, offset - (uint64_t)(code - module->decoded.bytes.data),
                          &frame, NULL) != FW_OK)
        return NULL;
    return frame->file || frame->function_file ? frame : NULL;
}

static fw_position position_of(struct describing *describing, const fw_source_frame *frame,
                               uint32_t site)
{
    const char *file = frame->file ?: frame->function_file;
    return (fw_position){0, frame->line, frame->column, site, file ? keep(describing, file) : NULL};
}

static uint32_t add_site(struct describing *describing, fw_inline_site callee, fw_position call)
{
    struct wasm_description *out = describing->out;
    callee.parent = call.site;
    callee.call_line = call.line;
    callee.call_column = call.column;
    callee.call_file = call.file;
    uint32_t index = interner_add(&out->site_numbers, KEY_OF(callee));
    if (index < out->sites.count || (index == out->sites.count && vector_push(&out->sites, callee)))
        return index + 1;
    describing->has_failed = true;
    return 0;
}

static ALWAYS_INLINE fw_position locate(struct describing *describing, uint32_t site,
                                        uint32_t position)
{
    const struct wasm_module *module = &describing->module->decoded;
    uint32_t offset = module->functions.items[describing->sites[site].function].start + position;
    const fw_source_frame *frame = describing->has_lines[site] ? look_up(describing, offset) : NULL;
    if (!frame)
        return (fw_position){0, offset, 0, describing->numbers[site], module->name};
    const fw_source_frame *chain[MAX_CHAIN];
    size_t count = 0;
    for (; frame; frame = frame->inlined_into)
        chain[count++ % MAX_CHAIN] = frame;
    fw_position found =
        position_of(describing, chain[(count - 1) % MAX_CHAIN], describing->numbers[site]);
    for (size_t depth = 2; depth <= MIN(count, MAX_CHAIN); depth++) {
        frame = chain[(count - depth) % MAX_CHAIN];
        const char *file = frame->function_file ? keep(describing, frame->function_file) : NULL;
        fw_inline_site callee = {keep(describing, frame->function ?: "?"), file,
                                 .line = frame->function_line};
        found = position_of(describing, frame, add_site(describing, callee, found));
    }
    return found;
}

static fw_inline_site callee_of(struct describing *describing, size_t site)
{
    uint32_t function = describing->sites[site].function;
    const struct wasm_module *module = &describing->module->decoded;
    const struct wasm_body *body = &module->functions.items[function];
    char buffer[WASM_UNNAMED_SIZE];
    const char *name = wasm_function_name(module, function, buffer);
    const fw_source_frame *frame = look_up(describing, body->start);
    describing->has_lines[site] = frame;
    while (frame && frame->inlined_into)
        frame = frame->inlined_into;
    if (!frame)
        return (fw_inline_site){keep(describing, name), module->name, .line = body->start};
    return (fw_inline_site){keep(describing, body->name ?: frame->function ?: name),
                            keep(describing, frame->function_file ?: frame->file ?: module->name),
                            .line = frame->function_line ?: frame->line};
}

static void add_place(struct describing *describing, struct wasm_place place)
{
    __auto_type positions = &describing->out->positions;
    fw_position position = locate(describing, place.site, place.position);
    if (positions->count > 0) {
        const fw_position *last = &positions->items[positions->count - 1];
        if (last->line == position.line && last->column == position.column &&
            last->site == position.site && last->file == position.file)
            return;
    }
    position.offset = place.offset;
    describing->has_failed |= !vector_push(positions, position);
}

bool wasm_describe(fw_wasm_module *module, const struct wasm_site *sites, size_t site_count,
                   const struct wasm_place *places, size_t place_count,
                   struct wasm_description *description)
{
    *description = (struct wasm_description){0};
    struct describing describing = {module, sites, .out = description};
    pthread_mutex_lock(&module->source_lock);
    seek_symbols(module);
    fw_inline_site own = callee_of(&describing, 0);
    for (size_t i = 1; i < site_count; i++)
        describing.numbers[i] = add_site(&describing, callee_of(&describing, i),
                                         locate(&describing, sites[i].parent, sites[i].position));
    for (size_t i = 0; i < place_count; i++)
        add_place(&describing, places[i]);
    pthread_mutex_unlock(&module->source_lock);
    description->function = (fw_function){.size = sizeof(fw_function),
                                          .name = own.name,
                                          .file = own.file,
                                          .line = own.line,
                                          .positions = description->positions.items,
                                          .position_count = description->positions.count,
                                          .sites = description->sites.items,
                                          .site_count = description->sites.count};
    return !describing.has_failed;
}

void wasm_description_deinit(struct wasm_description *description)
{
    vector_deinit(&description->positions);
    vector_deinit(&description->sites);
    interner_deinit(&description->site_numbers);
}
