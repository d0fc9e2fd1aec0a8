/* An instance, as the interpreter and compiled code both read it. */
#ifndef WASM_RUNTIME_INSTANCE_H
#define WASM_RUNTIME_INSTANCE_H

#include "wasm/module/opcodes.h"
#include "wasm/runtime/engine.h"

/* Any 32-bit address with any 32-bit offset lies in these many bytes from a memory's base. */
#define WASM_RESERVATION ((2ULL << 32) + WASM_PAGE_SIZE)

/* How many of the sums of an access's offset and its size have an entry in `last_addresses`. */
enum { WASM_TABLED_ENDS = 256 };

struct wasm_memory {
    uint8_t *base;
    uint64_t size;
    struct wasm_limits limits;
};

struct wasm_table {
    uint64_t *elements;
    uint32_t size, capacity;
    struct wasm_table_type declared;
    uint32_t *total; /* of the sizes of its instance's own tables */
};

struct wasm_host {
    fw_wasm_host *call;
    void *context;
    bool is_built_in; /* the engine's own, so it runs in the guest's floating-point mode */
};

/* A funcref points at one. An instance has one for each index, imports included. */
struct fw_wasm_function {
    const void *entry; /* for compiled callers */
    fw_wasm_instance *instance;
    fw_wasm_function *self;       /* another instance's, if it is imported from there */
    struct wasm_routine *routine; /* NULL for a host function */
    const struct wasm_host *host;
    uint32_t signature;
    uint32_t index;
};

/* It gets an instruction's operands, and then its immediates. */
typedef uint64_t wasm_helper(fw_wasm_instance *instance, uint64_t a, uint64_t b, uint64_t c,
                             uint32_t index, uint32_t second);

struct fw_wasm_instance {
    uint8_t *base; /* of its memory. The assembly knows this offset. */
    uintptr_t stack_limit;
    struct wasm_stubs stubs;
    struct wasm_memory *memory; /* never NULL */
    uint64_t *overflow;
    uint32_t countdown; /* of the guards until one is forced to fail */
    wasm_helper *helpers[WASM_HELPER_COUNT];
    /* At [n], the memory's size less n: the last address from which n bytes are in bounds. With it,
     * compiled code checks an access by one comparison. */
    int64_t last_addresses[WASM_TABLED_ENDS];

    fw_wasm *engine;
    fw_wasm_module *module;
    struct list link;
    bool is_shared; /* other instances may refer to it */
    struct wasi *wasi;
    struct wasm_memory own_memory;
    struct wasm_table *own_tables; /* by index, so the first are unused */
    uint32_t table_total;
    uint32_t *element_sizes, *data_sizes;
    fw_wasm_export *exports;
    struct arena arena;

    /* The globals, of which an imported, mutable one is a pointer; pointers to the tables; the
     * numbers of the signatures; and the functions. */
    uint64_t cells[];
};

static inline uint32_t wasm_global_offset(uint32_t index)
{
    return (uint32_t)(offsetof(fw_wasm_instance, cells) + index * sizeof(uint64_t));
}

static inline uint32_t wasm_table_offset(const struct wasm_module *module, uint32_t index)
{
    return wasm_global_offset((uint32_t)module->globals.count + index);
}

static inline uint32_t wasm_signature_offset(const struct wasm_module *module, uint32_t index)
{
    return wasm_table_offset(module, (uint32_t)module->tables.count + index);
}

static inline uint32_t wasm_function_offset(const struct wasm_module *module, uint32_t index)
{
    return wasm_signature_offset(module, (uint32_t)module->types.count) +
           index * (uint32_t)sizeof(fw_wasm_function);
}

static inline void *wasm_field(const fw_wasm_instance *instance, uint32_t offset)
{
    return (char *)instance + offset;
}

static inline fw_wasm_function *wasm_function_at(const fw_wasm_instance *instance, uint32_t index)
{
    return wasm_field(instance, wasm_function_offset(&instance->module->decoded, index));
}

static inline struct wasm_table **wasm_table_at(const fw_wasm_instance *instance, uint32_t index)
{
    return wasm_field(instance, wasm_table_offset(&instance->module->decoded, index));
}

static inline bool wasm_global_is_remote(const struct wasm_module *module, uint32_t index)
{
    return index < module->imported[FW_WASM_GLOBAL] && module->globals.items[index].is_mutable;
}

static inline uint64_t *wasm_global_at(fw_wasm_instance *instance, uint32_t index)
{
    return wasm_global_is_remote(&instance->module->decoded, index)
               ? (uint64_t *)instance->cells[index]
               : &instance->cells[index];
}

static inline const struct wasm_signature *wasm_function_type(const fw_wasm_function *function)
{
    return wasm_signature_of(&function->instance->module->decoded, function->index);
}

/* With nothing linked or allocated yet. NULL if memory ran out. */
fw_wasm_instance *wasm_instance_create(fw_wasm_module *module);
void wasm_instance_destroy(fw_wasm_instance *instance);

/* After linking: makes its own memory, tables and globals, and lists its exports. */
fw_status wasm_instance_allocate(fw_wasm_instance *instance, fw_error *error);

/* After its memory has grown: updates each instance that has that memory. */
void wasm_instance_note_growth(fw_wasm_instance *instance);

/* Copies the active segments. It may trap. */
void wasm_instance_fill(fw_wasm_instance *instance);

uint64_t wasm_evaluate(fw_wasm_instance *instance, struct wasm_constant constant);

#endif
