#include "unwind/cache.h"

_Static_assert((int)CACHE_KEY_BITS >= (int)CODE_KEY_BITS, "an entry is one word");

enum {
    MAX_MASK = (1 << CACHE_MAX_BITS) - 1,
    CACHE_LINE = 64,
};

_Alignas(MIN_PAGE_SIZE) struct cache_set cache_sets[1 << CACHE_MAX_BITS];

/* Every walk reads the mask, so it stays off the line of the counter that misses write. */
_Alignas(CACHE_LINE) _Atomic uint32_t cache_mask = CACHE_MIN_SETS - 1;
static WARM_DATA _Alignas(CACHE_LINE) _Atomic uint32_t insertions;

/* A page that is read before it is written faults twice. */
static WARM_DATA _Alignas(CACHE_LINE) atomic_bool has_been_written;

packed_rule cache_find(uint64_t key, enum key_space space)
{
    if (UNLIKELY(!atomic_load_explicit(&has_been_written, memory_order_relaxed)))
        return rule_pack(RULE_NONE, 0, 0);
    uint64_t index = cache_index(key, atomic_load_explicit(&cache_mask, memory_order_relaxed));
    uint64_t tag = cache_tag(key, space);
    uint64_t first = cache_set_find(&cache_sets[index], tag);
    uint64_t rule =
        first >> RULE_BITS ? cache_set_find(&cache_sets[index ^ CACHE_OTHER_SET], tag) : first;
    return rule == 0 || rule >> RULE_BITS || key >> CACHE_KEY_BITS ? rule_pack(RULE_NONE, 0, 0)
                                                                   : (packed_rule)rule;
}

/* False if the set is full of other keys. */
static bool put(struct cache_set *set, uint64_t entry)
{
    for (unsigned way = 0; way < CACHE_WAYS; way++) {
        uint64_t present = atomic_load_explicit(&set->ways[way], memory_order_relaxed);
        if (present == 0 || (present ^ entry) >> RULE_BITS == 0) {
            atomic_store_explicit(&set->ways[way], entry, memory_order_relaxed);
            return true;
        }
    }
    return false;
}

/* Moves each entry to its first set in the grown table. Whatever races with this loses an entry at
 * worst, because no move changes the bits of the index that imply those of the key. */
static NOINLINE void spread(uint32_t old_mask, uint32_t mask)
{
    for (uint32_t index = 0; index <= old_mask; index++) {
        for (unsigned way = 0; way < CACHE_WAYS; way++) {
            _Atomic uint64_t *slot = &cache_sets[index].ways[way];
            uint64_t entry = atomic_load_explicit(slot, memory_order_relaxed);
            uint64_t upper_key = entry >> CACHE_TAG_SHIFT << CACHE_IMPLIED_BITS;
            uint64_t home =
                cache_index(upper_key, mask & -CACHE_OTHER_SET) | index % CACHE_OTHER_SET;
            if (entry != 0 && home != index && put(&cache_sets[home], entry))
                atomic_store_explicit(slot, 0, memory_order_relaxed);
        }
    }
}

void cache_insert(uint64_t key, enum key_space space, packed_rule rule)
{
    if (key >> CACHE_KEY_BITS != 0)
        return;
    uint64_t entry = cache_tag(key, space) | rule;
    uint32_t mask = atomic_load_explicit(&cache_mask, memory_order_relaxed);
    uint64_t index = cache_index(key, mask);
    if (UNLIKELY(!atomic_load_explicit(&has_been_written, memory_order_relaxed))) {
        atomic_store_explicit(&cache_sets[index].ways[0], entry, memory_order_relaxed);
        atomic_store_explicit(&has_been_written, true, memory_order_relaxed);
    }
    /* The count need not be exact, and a locked addition would wait for the walk's other misses. */
    uint32_t count = atomic_load_explicit(&insertions, memory_order_relaxed) + 1;
    atomic_store_explicit(&insertions, count, memory_order_relaxed);
    if (!put(&cache_sets[index], entry) && !put(&cache_sets[index ^ CACHE_OTHER_SET], entry))
        atomic_store_explicit(&cache_sets[index].ways[count % CACHE_WAYS], entry,
                              memory_order_relaxed);

    /* Up to this load, under 2% of the keys are outside their first set. */
    if (count > mask + mask / 2 && mask < MAX_MASK &&
        atomic_compare_exchange_strong(&cache_mask, &mask, 2 * mask + 1))
        spread(mask, 2 * mask + 1);
}

void cache_clear(void)
{
    atomic_store(&insertions, 0);
    uint32_t mask = atomic_exchange(&cache_mask, CACHE_MIN_SETS - 1);
    for (uint32_t index = 0; index <= mask; index++) {
        for (unsigned way = 0; way < CACHE_WAYS; way++)
            atomic_store_explicit(&cache_sets[index].ways[way], 0, memory_order_relaxed);
    }
}
