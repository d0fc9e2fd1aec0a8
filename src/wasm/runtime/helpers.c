#include "wasm/runtime/helpers.h"

#include <sys/mman.h>

#include "wasm/runtime/trap.h"

#define FAILED_TO_GROW UINT32_MAX
#define UNUSED __attribute__((unused))
#define HELPER(name)                                                                               \
    static uint64_t help_##name(fw_wasm_instance *instance, UNUSED uint64_t a, UNUSED uint64_t b,  \
                                UNUSED uint64_t c, UNUSED uint32_t index, UNUSED uint32_t second)

bool wasm_memory_grow(struct wasm_memory *memory, uint64_t pages)
{
    uint64_t added = pages * WASM_PAGE_SIZE;
    if (memory->size / WASM_PAGE_SIZE + pages > MIN(memory->limits.max, WASM_MAX_PAGES) ||
        mprotect(memory->base + memory->size, added, PROT_READ | PROT_WRITE) != 0)
        return false;
    memory->size += added;
    return true;
}

static uint8_t *bytes_at(fw_wasm_instance *instance, uint64_t address, uint64_t size)
{
    if (UNLIKELY(address + size > instance->memory->size))
        wasm_trap(instance, FW_WASM_TRAP_MEMORY_BOUNDS);
    return instance->base + address;
}

static uint64_t *elements_at(fw_wasm_instance *instance, uint32_t index, uint64_t first,
                             uint64_t count)
{
    const struct wasm_table *table = *wasm_table_at(instance, index);
    if (UNLIKELY(first + count > table->size))
        wasm_trap(instance, FW_WASM_TRAP_TABLE_BOUNDS);
    return table->elements + first;
}

HELPER(MEMORY_SIZE)
{
    return instance->memory->size / WASM_PAGE_SIZE;
}

HELPER(MEMORY_GROW)
{
    uint64_t pages = instance->memory->size / WASM_PAGE_SIZE;
    if (!wasm_memory_grow(instance->memory, a))
        return FAILED_TO_GROW;
    wasm_instance_note_growth(instance);
    return pages;
}

HELPER(MEMORY_COPY)
{
    memmove(bytes_at(instance, a, c), bytes_at(instance, b, c), c);
    return 0;
}

HELPER(MEMORY_FILL)
{
    memset(bytes_at(instance, a, c), (uint8_t)b, c);
    return 0;
}

HELPER(MEMORY_INIT)
{
    if (b + c > instance->data_sizes[index])
        wasm_trap(instance, FW_WASM_TRAP_MEMORY_BOUNDS);
    memcpy(bytes_at(instance, a, c), instance->module->decoded.data.items[index].data + b, c);
    return 0;
}

HELPER(DATA_DROP)
{
    return instance->data_sizes[index] = 0;
}

HELPER(TABLE_GET)
{
    return *elements_at(instance, index, a, 1);
}

HELPER(TABLE_SET)
{
    return *elements_at(instance, index, a, 1) = b;
}

HELPER(TABLE_SIZE)
{
    return (*wasm_table_at(instance, index))->size;
}

HELPER(TABLE_FILL)
{
    uint64_t *elements = elements_at(instance, index, a, c);
    for (uint64_t i = 0; i < c; i++)
        elements[i] = b;
    return 0;
}

HELPER(TABLE_GROW)
{
    struct wasm_table *table = *wasm_table_at(instance, index);
    uint32_t size = table->size;
    uint64_t limit = MIN(table->declared.limits.max, WASM_MAX_TABLE_SIZE);
    if (size + b > limit || *table->total + b > WASM_MAX_TABLE_SIZE)
        return FAILED_TO_GROW;
    if (size + b > table->capacity) {
        uint32_t capacity = (uint32_t)MIN(size + b + size / 2, limit);
        uint64_t *elements = realloc(table->elements, capacity * sizeof *elements);
        if (!elements)
            return FAILED_TO_GROW;
        table->elements = elements;
        table->capacity = capacity;
    }
    table->size += (uint32_t)b;
    *table->total += (uint32_t)b;
    help_TABLE_FILL(instance, size, a, b, index, 0);
    return size;
}

HELPER(TABLE_COPY)
{
    memmove(elements_at(instance, index, a, c), elements_at(instance, second, b, c),
            c * sizeof(uint64_t));
    return 0;
}

HELPER(TABLE_INIT)
{
    if (b + c > instance->element_sizes[index])
        wasm_trap(instance, FW_WASM_TRAP_TABLE_BOUNDS);
    uint64_t *elements = elements_at(instance, second, a, c);
    const struct wasm_constant *source = instance->module->decoded.elements.items[index].elements;
    for (uint64_t i = 0; i < c; i++)
        elements[i] = wasm_evaluate(instance, source[b + i]);
    return 0;
}

HELPER(ELEM_DROP)
{
    return instance->element_sizes[index] = 0;
}

#define ENTRY(name, ...) help_##name,
wasm_helper *const wasm_helpers[WASM_HELPER_COUNT] = {WASM_HELPED(ENTRY)};
