#include "profgen/common/table.h"

#include <sys/mman.h>

/* A small table is kept sparse, since a collision costs a wrong guess of a branch. A large one has
 * huge pages, since each lookup would miss the TLB. */
enum { FIRST_SLOT_COUNT = 64, SPARSE_SLOT_COUNT = 1 << 14, HUGE_PAGE_SIZE = 2 << 20 };

void table_grow(struct table *table)
{
    size_t slots = MAX(2 * table->slot_count, FIRST_SLOT_COUNT);
    size_t size = slots * sizeof(struct entry);
    struct table grown = {
        aligned_alloc(size >= HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : sizeof(struct entry), size), slots,
        table->count, slots <= SPARSE_SLOT_COUNT ? slots / 8 : slots / 8 * 5};
    need(grown.slots);
    if (size >= HUGE_PAGE_SIZE)
        madvise(grown.slots, size, MADV_HUGEPAGE);
    memset(grown.slots, 0, size);
    FOR_EACH_ENTRY (entry, table)
        *table_slot(&grown, entry->key, table_hash(entry->key)) = *entry;
    free(table->slots);
    *table = grown;
}

void table_clear(struct table *table)
{
    if (table->count > 0)
        memset(table->slots, 0, table->slot_count * sizeof(struct entry));
    table->count = 0;
}

void table_deinit(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}
