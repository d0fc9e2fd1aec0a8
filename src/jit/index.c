/* A page has two lists of one capacity, and a change writes the spare one and then swaps them. So
 * a reader never sees a list half changed, and retiring allocates nothing. */
#include "jit/index.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

/* Precedes a page_list. */
struct list_header {
    uint32_t capacity;
    uint32_t spare;
};

static uint32_t offset_of(const fw_jit *jit, const void *part)
{
    return (uint32_t)((const uint8_t *)part - (const uint8_t *)jit->space);
}

static struct list_header *header_of(struct page_list *list)
{
    return (struct list_header *)list - 1;
}

/* NULL if it is empty. */
static struct page_list *list_of(const fw_jit *jit, const struct code_page *page)
{
    uint32_t offset = (uint32_t)atomic_load_explicit(&page->list, memory_order_relaxed);
    return offset ? space_at(jit->space, offset) : NULL;
}

static struct page_list *spare_of(const fw_jit *jit, struct page_list *list)
{
    return space_at(jit->space, header_of(list)->spare);
}

static struct page_list *create_lists(fw_jit *jit, uint32_t capacity)
{
    size_t size = sizeof(struct list_header) + sizeof(struct page_list) +
                  capacity * sizeof(struct page_entry);
    uint8_t *pair = ranges_take(&jit->heap, 2 * size, HEAP_GRANULE);
    if (!pair)
        return NULL;
    struct page_list *list = (struct page_list *)(pair + sizeof(struct list_header));
    *header_of(list) = (struct list_header){capacity, offset_of(jit, list) + (uint32_t)size};
    *header_of(spare_of(jit, list)) = (struct list_header){capacity, offset_of(jit, list)};
    return list;
}

static void replace_list(fw_jit *jit, struct code_page *page, struct page_list *next)
{
    struct page_list *old = list_of(jit, page);
    uint64_t changes = (atomic_load_explicit(&page->list, memory_order_relaxed) >> 32) + 1;
    atomic_store_explicit(&page->list, changes << 32 | (next ? offset_of(jit, next) : 0),
                          memory_order_release);
    /* A reader that sees the old list overwritten must see that it has been replaced. */
    atomic_thread_fence(memory_order_release);
    if (old && spare_of(jit, old) != next)
        ranges_give_back(&jit->heap, header_of(MIN(old, spare_of(jit, old))));
}

/* How many functions start at or before that place in the page. */
static uint32_t count_up_to(const struct page_list *list, uint64_t start)
{
    uint32_t count = list->count;
    if (list->entries[count - 1].start <= start)
        return count;
    uint32_t low = 0;
    for (uint32_t half; (half = count / 2) > 0; count -= half)
        low += list->entries[low + half].start <= start ? half : 0;
    return low + (list->entries[low].start <= start);
}

static bool insert_entry(fw_jit *jit, struct code_page *page, struct page_entry entry)
{
    struct page_list *old = list_of(jit, page);
    uint32_t count = old ? old->count : 0;
    struct page_list *next = old && count < header_of(old)->capacity
                                 ? spare_of(jit, old)
                                 : create_lists(jit, MAX(2 * count, 2));
    if (!next)
        return false;
    uint32_t index = old ? count_up_to(old, entry.start) : 0;
    if (old) {
        memcpy(next->entries, old->entries, index * sizeof entry);
        memcpy(next->entries + index + 1, old->entries + index, (count - index) * sizeof entry);
    }
    next->entries[index] = entry;
    next->count = count + 1;
    replace_list(jit, page, next);
    return true;
}

static void remove_entry(fw_jit *jit, struct code_page *page, struct page_entry entry)
{
    struct page_list *old = list_of(jit, page);
    struct page_list *next = old->count > 1 ? spare_of(jit, old) : NULL;
    if (next) {
        uint32_t index = count_up_to(old, entry.start) - 1;
        next->count = old->count - 1;
        memcpy(next->entries, old->entries, index * sizeof entry);
        memcpy(next->entries + index, old->entries + index + 1,
               (next->count - index) * sizeof entry);
    }
    replace_list(jit, page, next);
    atomic_store_explicit(&page->first_key, 0, memory_order_release);
}

/* NULL if no function has been in its chunk. */
static struct code_page *find_page(const fw_jit *jit, uint64_t address)
{
    struct code_pages pages;
    return space_find_pages(jit->space, address, &pages) ? code_page_of(&pages, address) : NULL;
}

static struct code_page *add_chunk(const fw_jit *jit, uint64_t address)
{
    struct space *space = jit->space;
    uint32_t index = atomic_load(&space->chunk_count);
    for (unsigned probe = 0; index < jit->layout.max_chunks && probe < MAX_SLOT_PROBES; probe++) {
        _Atomic uint64_t *slot = &space->chunks[chunk_slot(address, probe)];
        if (atomic_load(slot) != 0)
            continue;
        struct code_pages pages = space_chunk_pages(space, chunk_tag(address) | index);
        size_t slack = (uintptr_t)pages.pages % (size_t)getpagesize();
        madvise((uint8_t *)pages.pages - slack, slack + PAGES_PER_CHUNK * sizeof *pages.pages,
                MADV_DODUMP);
        atomic_store(&space->chunk_count, index + 1);
        atomic_store(slot, chunk_tag(address) | index);
        return code_page_of(&pages, address);
    }
    return NULL;
}

static struct page_entry entry_for(const fw_jit *jit, const struct generated_function *function,
                                   uint64_t page)
{
    return (struct page_entry){(uint32_t)(MAX(function->start, page) - page),
                               offset_of(jit, function)};
}

static void remove_below(fw_jit *jit, const struct generated_function *function, uint64_t end)
{
    for (uint64_t at = page_start(function->start); at < end; at += MIN_PAGE_SIZE)
        remove_entry(jit, find_page(jit, at), entry_for(jit, function, at));
}

static fw_status add_function(fw_jit *jit, const struct generated_function *function,
                              fw_error *error)
{
    uint64_t end = function_padded_end(function);
    const struct generated_function *other = index_find(jit, function->start, end);
    if (other)
        return FAIL(error, FW_ERROR_ARGUMENT,
                    "function \"%.200s\": it overlaps \"%.200s\", which is published at 0x%" PRIx64,
                    function_name(function), function_name(other), other->start);
    for (uint64_t at = page_start(function->start); at < end; at += MIN_PAGE_SIZE) {
        struct code_page *page = find_page(jit, at) ?: add_chunk(jit, at);
        if (page && insert_entry(jit, page, entry_for(jit, function, at)))
            continue;
        remove_below(jit, function, at);
        return page ? index_fail_full(error)
                    : FAIL(error, FW_ERROR_MEMORY,
                           "code outside the range of this fw_jit has lain in %u different "
                           "megabytes, which is the limit; use fw_jit_reserve",
                           atomic_load(&jit->space->chunk_count));
    }
    return FW_OK;
}

fw_status index_fail_full(fw_error *error)
{
    return FAIL(error, FW_ERROR_MEMORY,
                "no room is left for names and tables; retire code, or raise `capacity`");
}

static void remove_first(fw_jit *jit, const fw_code *batch, uint32_t count)
{
    while (count-- > 0)
        remove_below(jit, &batch->functions[count], function_padded_end(&batch->functions[count]));
}

fw_status index_add(fw_jit *jit, const fw_code *batch, fw_error *error)
{
    for (uint32_t i = 0; i < batch->count; i++) {
        fw_status status = add_function(jit, &batch->functions[i], error);
        if (status != FW_OK) {
            remove_first(jit, batch, i);
            return status;
        }
    }
    return FW_OK;
}

void index_remove(fw_jit *jit, const fw_code *batch)
{
    remove_first(jit, batch, batch->count);
}

const struct generated_function *index_find(const fw_jit *jit, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end; at = page_start(at) + MIN_PAGE_SIZE) {
        const struct code_page *page = find_page(jit, at);
        const struct page_list *list = page ? list_of(jit, page) : NULL;
        if (!list)
            continue;
        uint32_t count = count_up_to(list, at % MIN_PAGE_SIZE);
        for (uint32_t i = count - (count > 0); i < list->count; i++) {
            const struct generated_function *function =
                space_at(jit->space, list->entries[i].function);
            if (function_padded_end(function) > at)
                return function->start < end ? function : NULL;
        }
    }
    return NULL;
}

static fw_status visit_pages(fw_jit *jit, struct code_pages pages, batch_visitor *visit,
                             void *context)
{
    const struct generated_function *function;
    for (uint64_t at = pages.start; (function = index_find(jit, at, pages.start + pages.size));) {
        at = function_padded_end(function);
        if (function->index == 0 && function->start >= pages.start)
            TRY(visit(jit, function_batch(function), context));
    }
    return FW_OK;
}

fw_status index_visit(fw_jit *jit, batch_visitor *visit, void *context)
{
    const struct space *space = jit->space;
    struct code_pages own = space_own_pages(space);
    own.size = (uint64_t)jit->code.dumped * CODE_GRANULE;
    TRY(visit_pages(jit, own, visit, context));
    for (size_t i = 0; i < CHUNK_SLOTS && atomic_load(&space->chunk_count) > 0; i++) {
        uint64_t chunk = atomic_load(&space->chunks[i]);
        if (chunk != 0)
            TRY(visit_pages(jit, space_chunk_pages(space, chunk), visit, context));
    }
    return FW_OK;
}
