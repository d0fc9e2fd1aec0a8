#include "jit/space.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/kernel.h"
#include "codemap/registry.h"
#include "jit/search_table.h"
#include "jit/stub_library.h"

enum {
    MEGABYTE = 1 << 20,
    MIN_HEAP_SIZE = 32 * MEGABYTE,
    MAX_HEAP_SIZE = 640 * MEGABYTE,
    MIN_CHUNKS = 1024,
    MAX_CHUNKS = CHUNK_SLOTS / 2,
    FRESH = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
};

struct space_layout space_layout_for(size_t capacity)
{
    /* With few sizes, a space that is given back soon finds another user. */
    capacity = (size_t)2 << (31 - __builtin_clz((uint32_t)MAX(capacity, MEGABYTE) - 1));
    struct space_layout layout = {.space = STUB_LIBRARY_SIZE};
    layout.max_chunks =
        (uint32_t)MIN(MAX(capacity / (DEFAULT_CAPACITY / MAX_CHUNKS), MIN_CHUNKS), MAX_CHUNKS);
    layout.pages = ROUND_UP(layout.space + sizeof(struct space), MEGABYTE);
    layout.chunk_pages = layout.pages + capacity / MIN_PAGE_SIZE * sizeof(struct code_page);
    layout.heap = ROUND_UP(layout.chunk_pages + (size_t)layout.max_chunks * PAGES_PER_CHUNK *
                                                    sizeof(struct code_page),
                           MEGABYTE);
    layout.search_table = layout.heap + MIN(MAX(2 * capacity, MIN_HEAP_SIZE), MAX_HEAP_SIZE);
    layout.code = ROUND_UP(layout.search_table + search_table_size(capacity), MEGABYTE);
    layout.size = layout.code + capacity;
    return layout;
}

bool space_map_code(void *start, size_t size, int protection)
{
    return mmap(start, size, protection, FRESH | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static struct space *take_unused(const struct space_layout *layout)
{
    struct space_iterator spaces = registry_spaces();
    for (struct space *space; (space = registry_next(&spaces));) {
        if (space->size == layout->size && !atomic_exchange(&space->is_taken, true))
            return space;
    }
    return NULL;
}

/* NULL if the system refuses. */
static struct space *map_parts(uint8_t *start, const struct space_layout *layout)
{
    size_t capacity = layout->size - layout->code;
    struct space *space = mmap(start + layout->space, layout->code - layout->space,
                               PROT_READ | PROT_WRITE, FRESH | MAP_FIXED, -1, 0);
    if (space == MAP_FAILED ||
        !space_map_code(start + layout->code, capacity, PROT_READ | PROT_EXEC))
        return NULL;
    /* Core files are spared what is unused. Each part is added as it comes into use. */
    madvise(start + layout->chunk_pages, layout->size - layout->chunk_pages, MADV_DONTDUMP);
    space->version = SPACE_VERSION;
    atomic_init(&space->is_taken, true);
    space->start = (uintptr_t)start;
    space->size = layout->size;
    space->code_start = space->start + layout->code;
    space->code_size = (uint32_t)capacity;
    space->readable_size = (uint32_t)(layout->search_table - layout->space);
    space->pages = (uint32_t)(layout->pages - layout->space);
    return space;
}

static fw_status create(const struct space_layout *layout, struct space **space, fw_error *error)
{
    struct stub_library library = stub_library_load(layout);
    uint8_t *start = library.start ?: kernel_map(layout->size, PROT_NONE, FRESH, -1);
    *space = start ? map_parts(start, layout) : NULL;
    fw_status status = FW_OK;
    if (*space) {
        (*space)->has_library = library.start != NULL;
        search_table_init(space_part(*space, layout->search_table), (*space)->code_start);
        if (registry_add(*space))
            return FW_OK;
        status = FAIL(error, FW_ERROR_BUSY, "a process can have %d fw_jit at most", MAX_SPACES);
    } else {
        status = FAIL(error, FW_ERROR_SYSTEM,
                      "the system refused %zu MB of addresses, of which %zu MB are executable; "
                      "try a lower `capacity`",
                      layout->size / MEGABYTE, (layout->size - layout->code) / MEGABYTE);
    }
    if (library.start)
        stub_library_unload(library);
    else if (start)
        kernel_unmap(start, layout->size);
    *space = NULL;
    return status;
}

fw_status space_take(const struct space_layout *layout, struct space **space, fw_error *error)
{
    *space = take_unused(layout);
    return *space ? FW_OK : create(layout, space, error);
}

void space_give_back(struct space *space)
{
    atomic_store(&space->is_taken, false);
}
