/* A decoded and valid module. Nothing changes it afterwards, so any thread may read it. */
#ifndef WASM_MODULE_MODULE_H
#define WASM_MODULE_MODULE_H

#include <framewright/wasm.h>

#include "base/interner.h"

/* These are the limits of browsers, where they have one. */
enum {
    WASM_MAX_MODULE_SIZE = 1 << 30,
    WASM_MAX_DEFINITIONS = 1000000, /* of types, of functions, and of globals */
    WASM_MAX_ENTRIES = 100000,      /* of imports, exports, tables, and segments of each kind */
    WASM_MAX_TABLE_SIZE = 10000000, /* of all of a module's together */
    WASM_MAX_ARITY = 1000,
    WASM_MAX_BODY_SIZE = 7654321,
    WASM_MAX_LOCALS = 50000,
    WASM_MAX_NESTING = 100000,
    WASM_MAX_HEIGHT = 50000, /* of the operand stack */
    WASM_MAX_PAGES = 65536,
    WASM_PAGE_SIZE = 65536,
};

enum wasm_section {
    WASM_SECTION_CUSTOM,
    WASM_SECTION_TYPE,
    WASM_SECTION_IMPORT,
    WASM_SECTION_FUNCTION,
    WASM_SECTION_TABLE,
    WASM_SECTION_MEMORY,
    WASM_SECTION_GLOBAL,
    WASM_SECTION_EXPORT,
    WASM_SECTION_START,
    WASM_SECTION_ELEMENT,
    WASM_SECTION_CODE,
    WASM_SECTION_DATA,
    WASM_SECTION_DATA_COUNT,
    WASM_SECTION_COUNT,
};

/* A type is its letter in wasm.h. `params` is also the text of a function's whole signature. */
struct wasm_signature {
    const char *params, *results;
    uint32_t param_count, result_count;
};

struct wasm_limits {
    uint32_t min, max;
    bool has_max;
};

/* A constant expression: one instruction. */
struct wasm_constant {
    uint8_t opcode;
    uint64_t value; /* bits, or an index */
};

/* Elsewhere, a position in a function counts from `start`. */
struct wasm_body {
    uint32_t type;
    uint32_t start, end;  /* offsets in the module; 0 for an import */
    uint32_t local_count; /* with the parameters */
    uint32_t max_height, max_nesting;
    uint32_t instruction_count, counter_count;
    bool is_referenced; /* outside functions, so that ref.func may name it */
    const char *name;   /* NULL if the module gives none */
};

struct wasm_table_type {
    char type;
    struct wasm_limits limits;
};

struct wasm_global_type {
    char type;
    bool is_mutable;
    struct wasm_constant initial;
};

struct wasm_link {
    struct bytes module, name; /* terminated; an export has no module */
    fw_wasm_kind kind;
    uint32_t index;
};

enum wasm_mode { WASM_ACTIVE, WASM_PASSIVE, WASM_DECLARATIVE };

struct wasm_segment {
    enum wasm_mode mode;
    char type;
    uint32_t table;
    struct wasm_constant offset;
    uint32_t size;
    const uint8_t *data;
    struct wasm_constant *elements;
};

struct wasm_module {
    const char *name;
    struct bytes bytes;
    struct bytes sections[WASM_SECTION_COUNT];
    VECTOR(struct wasm_signature) types;
    VECTOR(struct wasm_link) imports, exports;
    VECTOR(struct wasm_body) functions;
    VECTOR(struct wasm_table_type) tables;
    VECTOR(struct wasm_global_type) globals;
    VECTOR(struct wasm_segment) elements, data;
    struct interner export_names; /* numbered as `exports` */
    uint32_t imported[FW_WASM_GLOBAL + 1];
    uint32_t table_total; /* of the least sizes */
    struct wasm_limits memory;
    bool has_memory, has_dwarf;
    uint32_t start;      /* or NO_INDEX */
    uint32_t data_count; /* as declared, or NO_INDEX */
    struct arena arena;
};

/* The bytes and the name are copied. Deinitialize it even after a failure. */
fw_status wasm_module_init(struct wasm_module *module, const char *name, struct bytes bytes,
                           fw_error *error);
void wasm_module_deinit(struct wasm_module *module);

static inline const struct wasm_signature *wasm_signature_of(const struct wasm_module *module,
                                                             uint32_t function)
{
    return &module->types.items[module->functions.items[function].type];
}

static inline bool wasm_is_float(char type)
{
    return type == 'f' || type == 'F';
}

static inline bool wasm_is_reference(char type)
{
    return type == 'r' || type == 'e';
}

static inline bool wasm_is_narrow(char type)
{
    return type == 'i' || type == 'f';
}

const char *wasm_type_name(char type);

enum { WASM_UNNAMED_SIZE = 32 };

/* The function's name, or one that is made from its index in `buffer`. */
const char *wasm_function_name(const struct wasm_module *module, uint32_t function,
                               char buffer[WASM_UNNAMED_SIZE]);

#endif
