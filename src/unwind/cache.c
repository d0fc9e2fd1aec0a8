#include "unwind/cache.h"

#include "codemap/code_keys.h"

_Static_assert(CODE_KEY_BITS - CACHE_IMPLIED_BITS + CACHE_TAG_SHIFT == 64, "an entry is one word");

enum { RULE_MASK = (1 << RULE_BITS) - 1, MAX_MASK = (1 << CACHE_MAX_BITS) - 1, CACHE_LINE = 64 };

_Alignas(MIN_PAGE_SIZE) _Atomic uint64_t cache_entries[1 << CACHE_MAX_BITS];

/* Every walk reads the mask, so it stays off the line of the counter that misses write. */
_Alignas(CACHE_LINE) _Atomic uint32_t cache_mask = CACHE_MIN_SIZE - 1;
static _Alignas(CACHE_LINE) _Atomic uint32_t collisions;

/* The ways differ above the implied bits. */
static _Atomic uint64_t *way_of(uint64_t key, uint32_t mask, unsigned way)
{
    return &cache_entries[((key ^ key >> CACHE_MAX_BITS) & mask) ^ way << CACHE_IMPLIED_BITS];
}

packed_rule cache_find(uint64_t key, enum key_space space)
{
    uint32_t mask = atomic_load_explicit(&cache_mask, memory_order_relaxed);
    for (unsigned way = 0; way < CACHE_WAYS; way++) {
        uint64_t entry = atomic_load_explicit(way_of(key, mask, way), memory_order_relaxed);
        if (entry == 0)
            break;
        if (cache_entry_kind(entry, key, space) <= RULE_GENERAL)
            return entry & RULE_MASK;
    }
    return rule_pack(RULE_NONE, 0, 0);
}

/* A key outside its first way costs each walk a misprediction, so the table grows early. Entries
 * that end up in the wrong place are harmless, and are made again when they are needed. */
static uint32_t count_collision(uint32_t mask)
{
    uint32_t count = atomic_fetch_add_explicit(&collisions, 1, memory_order_relaxed);
    if (mask < MAX_MASK && count >= 16) {
        atomic_store_explicit(&collisions, 0, memory_order_relaxed);
        atomic_compare_exchange_strong(&cache_mask, &mask, MIN(mask * 4 + 3, MAX_MASK));
    }
    return count;
}

void cache_insert(uint64_t key, enum key_space space, packed_rule rule)
{
    if (key >> CODE_KEY_BITS != 0)
        return;
    uint64_t entry = (key >> CACHE_IMPLIED_BITS) << CACHE_TAG_SHIFT |
                     (uint64_t)space << CACHE_SPACE_SHIFT | rule;
    uint32_t mask = atomic_load_explicit(&cache_mask, memory_order_relaxed);
    unsigned way = 0;
    while (way < CACHE_WAYS && atomic_load_explicit(way_of(key, mask, way), memory_order_relaxed))
        way++;
    if (way > 0) {
        uint32_t count = count_collision(mask);
        way = way < CACHE_WAYS ? way : count % CACHE_WAYS;
    }
    atomic_store_explicit(way_of(key, mask, way), entry, memory_order_relaxed);
}

void cache_clear(void)
{
    for (uint32_t i = 0, mask = atomic_load(&cache_mask); i <= mask; i++)
        atomic_store_explicit(&cache_entries[i], 0, memory_order_relaxed);
}
