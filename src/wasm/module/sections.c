#include "wasm/module/sections.h"

#include "wasm/module/instructions.h"

enum { FUNCTION_TYPE = 0x60, TAG_KIND = 4 };

static void *allocate(struct wasm_module *module, struct wasm_decoder *decoder, size_t size)
{
    void *memory = arena_allocate(&module->arena, size);
    wasm_require(decoder->failure, memory);
    return memory;
}

static struct bytes keep_name(struct wasm_module *module, struct wasm_decoder *decoder)
{
    struct bytes name = wasm_read_name(decoder);
    name.data = arena_copy(&module->arena, name);
    wasm_require(decoder->failure, name.data);
    return name;
}

static uint32_t read_types(struct wasm_decoder *decoder, const char *what, char *types)
{
    uint32_t count = wasm_read_count(decoder, what, WASM_MAX_ARITY);
    for (uint32_t i = 0; i < count; i++)
        types[i] = wasm_read_type(decoder);
    return count;
}

static void read_signature(struct wasm_module *module, struct wasm_decoder *decoder)
{
    const uint8_t *at = decoder->at;
    uint8_t form = wasm_read_byte(decoder);
    if ((form >= 0x4e && form <= 0x50) || form == 0x5e || form == 0x5f)
        wasm_lack(decoder->failure, at, "garbage collection");
    if (form != FUNCTION_TYPE)
        wasm_reject(decoder->failure, at, "malformed function type");
    char text[2 * WASM_MAX_ARITY + 1];
    uint32_t params = read_types(decoder, "parameters", text);
    text[params] = ':';
    uint32_t results = read_types(decoder, "results", text + params + 1);
    char *kept = allocate(module, decoder, params + results + 2);
    memcpy(kept, text, params + results + 1);
    struct wasm_signature signature = {kept, kept + params + 1, params, results};
    wasm_require(decoder->failure, vector_push(&module->types, signature));
}

static struct wasm_limits read_limits(struct wasm_decoder *decoder)
{
    enum { HAS_MAX = 1, IS_SHARED = 2, IS_WIDE = 4, HAS_PAGE_SIZE = 8 };
    const uint8_t *at = decoder->at;
    uint8_t flags = wasm_read_byte(decoder);
    if (flags >= 2 * HAS_PAGE_SIZE)
        wasm_reject(decoder->failure, at, "malformed limits flags");
    if (flags > HAS_MAX)
        wasm_lack(decoder->failure, at,
                  flags & IS_WIDE     ? "memory64"
                  : flags & IS_SHARED ? "threads"
                                      : "custom page sizes");
    struct wasm_limits limits = {wasm_read_u32(decoder), UINT32_MAX, flags};
    if (limits.has_max)
        limits.max = wasm_read_u32(decoder);
    if (limits.min > limits.max)
        wasm_reject(decoder->failure, at, "size minimum must not be greater than maximum");
    return limits;
}

static void read_function(struct wasm_module *module, struct wasm_decoder *decoder)
{
    struct wasm_body body = {.type = wasm_read_index(decoder, "type", module->types.count)};
    wasm_require(decoder->failure, vector_push(&module->functions, body));
}

static void read_table(struct wasm_module *module, struct wasm_decoder *decoder)
{
    enum { WITH_INITIAL_VALUE = 0x40 };
    const uint8_t *at = decoder->at;
    if (at < decoder->end && *at == WITH_INITIAL_VALUE)
        wasm_lack(decoder->failure, at, "typed function references");
    struct wasm_table_type table = {.type = wasm_read_reference_type(decoder)};
    table.limits = read_limits(decoder);
    if (table.limits.min > WASM_MAX_TABLE_SIZE - module->table_total)
        wasm_exceed(decoder->failure, at, "elements in tables", WASM_MAX_TABLE_SIZE);
    module->table_total += table.limits.min;
    wasm_require(decoder->failure, vector_push(&module->tables, table));
}

static void read_memory(struct wasm_module *module, struct wasm_decoder *decoder)
{
    const uint8_t *at = decoder->at;
    if (module->has_memory)
        wasm_lack(decoder->failure, at, "multiple memories");
    module->has_memory = true;
    module->memory = read_limits(decoder);
    if ((module->memory.has_max ? module->memory.max : module->memory.min) > WASM_MAX_PAGES)
        wasm_reject(decoder->failure, at, "memory size must be at most 65536 pages (4GiB)");
}

static uint32_t read_function_index(struct wasm_module *module, struct wasm_decoder *decoder)
{
    uint32_t index = wasm_read_index(decoder, "function", module->functions.count);
    module->functions.items[index].is_referenced = true;
    return index;
}

static char constant_type(struct wasm_module *module, const struct wasm_instruction *instruction,
                          struct wasm_failure *failure, const uint8_t *at)
{
    uint32_t index = instruction->index;
    switch (instruction->opcode) {
    case WASM_I32_CONST ... WASM_F64_CONST:
        return *wasm_operations[instruction->opcode].result;
    case WASM_REF_NULL:
        return instruction->type;
    case WASM_REF_FUNC:
        if (index >= module->functions.count)
            wasm_reject(failure, at, "unknown function %u", index);
        module->functions.items[index].is_referenced = true;
        return 'r';
    case WASM_GLOBAL_GET:
        if (index >= module->imported[FW_WASM_GLOBAL])
            wasm_reject(failure, at, "unknown global %u: a constant can use only imports", index);
        if (!module->globals.items[index].is_mutable)
            return module->globals.items[index].type;
        break;
    case WASM_I32_ADD ... WASM_I32_MUL:
    case WASM_I64_ADD ... WASM_I64_MUL:
        wasm_lack(failure, at, "extended constant expressions");
    }
    wasm_reject(failure, at, "constant expression required");
}

static struct wasm_constant read_constant(struct wasm_module *module, struct wasm_decoder *decoder,
                                          char wanted)
{
    struct wasm_cursor cursor = {*decoder, decoder->at, 0};
    struct wasm_constant constant = {0};
    unsigned count = 0;
    char type = 0;
    for (;; count++) {
        struct wasm_instruction instruction;
        wasm_read_instruction(&cursor, &instruction);
        if (instruction.opcode == WASM_END)
            break;
        type = constant_type(module, &instruction, decoder->failure,
                             cursor.start + instruction.position);
        constant = (struct wasm_constant){instruction.opcode, instruction.bits};
    }
    if (count != 1 || type != wanted)
        wasm_reject(decoder->failure, decoder->at, "type mismatch: the constant must be one %s",
                    wasm_type_name(wanted));
    *decoder = cursor.decoder;
    return constant;
}

static void read_global_type(struct wasm_module *module, struct wasm_decoder *decoder)
{
    char type = wasm_read_type(decoder);
    uint8_t mutability = wasm_read_byte(decoder);
    if (mutability > 1)
        wasm_reject(decoder->failure, decoder->at - 1, "malformed mutability");
    struct wasm_global_type global = {.type = type, .is_mutable = mutability};
    wasm_require(decoder->failure, vector_push(&module->globals, global));
}

static void read_global(struct wasm_module *module, struct wasm_decoder *decoder)
{
    read_global_type(module, decoder);
    struct wasm_global_type *global = &module->globals.items[module->globals.count - 1];
    global->initial = read_constant(module, decoder, global->type);
}

static fw_wasm_kind read_kind(struct wasm_decoder *decoder)
{
    uint8_t kind = wasm_read_byte(decoder);
    if (kind == TAG_KIND)
        wasm_lack(decoder->failure, decoder->at - 1, "exception handling");
    if (kind > FW_WASM_GLOBAL)
        wasm_reject(decoder->failure, decoder->at - 1, "malformed import or export kind");
    return (fw_wasm_kind)kind;
}

typedef void entry_reader(struct wasm_module *module, struct wasm_decoder *decoder);

static void read_import(struct wasm_module *module, struct wasm_decoder *decoder)
{
    static entry_reader *const readers[] = {read_function, read_table, read_memory,
                                            read_global_type};
    struct wasm_link link = {.module = keep_name(module, decoder)};
    link.name = keep_name(module, decoder);
    link.kind = read_kind(decoder);
    link.index = module->imported[link.kind]++;
    readers[link.kind](module, decoder);
    wasm_require(decoder->failure, vector_push(&module->imports, link));
}

static void read_export(struct wasm_module *module, struct wasm_decoder *decoder)
{
    const uint8_t *at = decoder->at;
    uint32_t number = interner_add(&module->export_names, wasm_read_name(decoder));
    wasm_require(decoder->failure, number != NO_INDEX);
    if (number < module->exports.count)
        wasm_reject(decoder->failure, at, "duplicate export name");
    struct wasm_link link = {.name = module->export_names.keys.items[number],
                             .kind = read_kind(decoder)};
    if (link.kind == FW_WASM_FUNCTION)
        link.index = read_function_index(module, decoder);
    else if (link.kind == FW_WASM_TABLE)
        link.index = wasm_read_index(decoder, "table", module->tables.count);
    else if (link.kind == FW_WASM_MEMORY)
        link.index = wasm_read_index(decoder, "memory", module->has_memory);
    else
        link.index = wasm_read_index(decoder, "global", module->globals.count);
    wasm_require(decoder->failure, vector_push(&module->exports, link));
}

static void read_start(struct wasm_module *module, struct wasm_decoder *decoder)
{
    const uint8_t *at = decoder->at;
    module->start = wasm_read_index(decoder, "function", module->functions.count);
    if (strcmp(wasm_signature_of(module, module->start)->params, ":") != 0)
        wasm_reject(decoder->failure, at, "the start function has parameters or results");
}

enum { IS_NOT_ACTIVE = 1, HAS_INDEX = 2, HAS_EXPRESSIONS = 4 };

/* What both kinds of segment begin with. There are `count` tables or memories. */
static struct wasm_segment read_place(struct wasm_module *module, struct wasm_decoder *decoder,
                                      uint32_t flags, const char *what, size_t count)
{
    if (flags & IS_NOT_ACTIVE)
        return (struct wasm_segment){.mode = flags & HAS_INDEX ? WASM_DECLARATIVE : WASM_PASSIVE};
    struct wasm_segment segment = {.mode = WASM_ACTIVE};
    if (flags & HAS_INDEX)
        segment.table = wasm_read_index(decoder, what, count);
    else if (count == 0)
        wasm_reject(decoder->failure, decoder->at, "unknown %s 0", what);
    segment.offset = read_constant(module, decoder, 'i');
    return segment;
}

static void read_elements(struct wasm_module *module, struct wasm_decoder *decoder)
{
    const uint8_t *at = decoder->at;
    uint32_t flags = wasm_read_index(decoder, "kind of element segment", 2 * HAS_EXPRESSIONS);
    struct wasm_segment segment = read_place(module, decoder, flags, "table", module->tables.count);
    segment.type = 'r';
    if (flags & (IS_NOT_ACTIVE | HAS_INDEX)) {
        if (flags & HAS_EXPRESSIONS)
            segment.type = wasm_read_reference_type(decoder);
        else if (wasm_read_byte(decoder) != 0)
            wasm_reject(decoder->failure, decoder->at - 1, "malformed element kind");
    }
    if (segment.mode == WASM_ACTIVE && module->tables.items[segment.table].type != segment.type)
        wasm_reject(decoder->failure, at, "type mismatch: the table has other elements");
    segment.size = wasm_read_count(decoder, "elements", WASM_MAX_TABLE_SIZE);
    segment.elements = allocate(module, decoder, segment.size * sizeof *segment.elements);
    for (uint32_t i = 0; i < segment.size; i++)
        segment.elements[i] =
            flags & HAS_EXPRESSIONS
                ? read_constant(module, decoder, segment.type)
                : (struct wasm_constant){WASM_REF_FUNC, read_function_index(module, decoder)};
    wasm_require(decoder->failure, vector_push(&module->elements, segment));
}

static void read_data(struct wasm_module *module, struct wasm_decoder *decoder)
{
    uint32_t flags = wasm_read_index(decoder, "kind of data segment", HAS_INDEX + 1);
    struct wasm_segment segment = read_place(module, decoder, flags, "memory", module->has_memory);
    segment.size = wasm_read_u32(decoder);
    segment.data = wasm_take(decoder, segment.size);
    wasm_require(decoder->failure, vector_push(&module->data, segment));
}

static void read_code(struct wasm_module *module, struct wasm_decoder *decoder)
{
    const uint8_t *at = decoder->at;
    uint32_t first = module->imported[FW_WASM_FUNCTION];
    if (wasm_read_u32(decoder) != module->functions.count - first)
        wasm_reject(decoder->failure, at, "function and code section have inconsistent lengths");
    for (uint32_t i = first; i < module->functions.count; i++) {
        decoder->failure->function = i;
        uint32_t size = wasm_read_count(decoder, "bytes in a function", WASM_MAX_BODY_SIZE);
        struct wasm_body *body = &module->functions.items[i];
        body->start = (uint32_t)(wasm_take(decoder, size) - module->bytes.data);
        body->end = body->start + size;
    }
    decoder->failure->function = NO_INDEX;
}

void wasm_read_section(struct wasm_module *module, enum wasm_section section,
                       struct wasm_decoder *decoder)
{
    static const struct {
        entry_reader *read;
        const char *entries; /* NULL if the section is no plain vector */
        uint32_t limit;
    } readers[WASM_SECTION_COUNT] = {
        [WASM_SECTION_TYPE] = {read_signature, "types", WASM_MAX_DEFINITIONS},
        [WASM_SECTION_IMPORT] = {read_import, "imports", WASM_MAX_ENTRIES},
        [WASM_SECTION_FUNCTION] = {read_function, "functions", WASM_MAX_DEFINITIONS},
        [WASM_SECTION_TABLE] = {read_table, "tables", WASM_MAX_ENTRIES},
        [WASM_SECTION_MEMORY] = {read_memory, "memories", WASM_MAX_ENTRIES},
        [WASM_SECTION_GLOBAL] = {read_global, "globals", WASM_MAX_DEFINITIONS},
        [WASM_SECTION_EXPORT] = {read_export, "exports", WASM_MAX_ENTRIES},
        [WASM_SECTION_START] = {read_start, NULL, 0},
        [WASM_SECTION_ELEMENT] = {read_elements, "element segments", WASM_MAX_ENTRIES},
        [WASM_SECTION_CODE] = {read_code, NULL, 0},
        [WASM_SECTION_DATA] = {read_data, "data segments", WASM_MAX_ENTRIES},
    };
    if (section == WASM_SECTION_DATA_COUNT) {
        module->data_count = wasm_read_u32(decoder);
        if (module->data_count > WASM_MAX_ENTRIES)
            wasm_exceed(decoder->failure, decoder->at - 1, "data segments", WASM_MAX_ENTRIES);
        return;
    }
    const char *entries = readers[section].entries;
    uint32_t count = entries ? wasm_read_count(decoder, entries, readers[section].limit) : 1;
    while (readers[section].read && count-- > 0)
        readers[section].read(module, decoder);
}
