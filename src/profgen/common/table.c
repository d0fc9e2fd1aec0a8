#include "profgen/common/table.h"

enum { FIRST_SLOT_COUNT = 64 };

void table_grow(struct table *table)
{
    struct table grown = {.slot_count = MAX(2 * table->slot_count, FIRST_SLOT_COUNT),
                          .count = table->count};
    grown.slots = aligned_alloc(sizeof(struct entry), grown.slot_count * sizeof(struct entry));
    need(grown.slots);
    memset(grown.slots, 0, grown.slot_count * sizeof(struct entry));
    FOR_EACH_ENTRY (entry, table)
        *table_slot(&grown, entry->key) = *entry;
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
