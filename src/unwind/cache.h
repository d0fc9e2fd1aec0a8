/* The rules of this process, by key. Signal-safe, and shared by all threads without a lock.
 *
 * A key is a return address, or an interrupted pc + 1: in both cases one more than the address
 * whose row is wanted. Code that can be unloaded has keys of its own; see code_keys.h.
 *
 * A walk is one chain of dependent loads, so the layout is chosen for latency. An entry is a single
 * word, which is read and written atomically: the key's upper bits, then the key's space, then the
 * rule. The hash is a shift and an exclusive or. The key's lowest bits are implied by the slot, for
 * every size of the table, so the table grows just by using more of its array, and a process that
 * walks little touches one page of it. */
#ifndef UNWIND_CACHE_H
#define UNWIND_CACHE_H

#include <stdatomic.h>

#include "tables/rule.h"

enum key_space { KEYS_OF_ADDRESSES, KEYS_OF_UNLOADABLE_CODE };

enum {
    CACHE_IMPLIED_BITS = 7,
    CACHE_WAYS = 4,
    CACHE_MIN_SIZE = CACHE_WAYS << CACHE_IMPLIED_BITS,
    CACHE_MAX_BITS = 16,
    CACHE_SPACE_SHIFT = RULE_BITS,
    CACHE_TAG_SHIFT = RULE_BITS + 1,
};

extern _Atomic uint64_t cache_entries[1 << CACHE_MAX_BITS];
extern _Atomic uint32_t cache_mask;

/* The entry in the key's first way, where nearly all are. */
static ALWAYS_INLINE uint64_t cache_first_way(uint64_t key, uint64_t mask)
{
    return atomic_load_explicit(&cache_entries[(key ^ key >> CACHE_MAX_BITS) & mask],
                                memory_order_relaxed);
}

/* The entry's kind of rule if it is for this key, and else a number beyond all kinds. */
static ALWAYS_INLINE uint64_t cache_entry_kind(uint64_t entry, uint64_t key, enum key_space space)
{
    uint64_t tag = (key >> CACHE_IMPLIED_BITS) << (CACHE_TAG_SHIFT - RULE_KIND_SHIFT);
    return (entry >> RULE_KIND_SHIFT) ^ tag ^
           (uint64_t)space << (CACHE_SPACE_SHIFT - RULE_KIND_SHIFT);
}

/* A rule of kind RULE_NONE if there is none. */
packed_rule cache_find(uint64_t key, enum key_space space);

void cache_insert(uint64_t key, enum key_space space, packed_rule rule);

/* Forgets every rule and keeps the size, for measuring and testing the walks that miss. */
void cache_clear(void);

#endif
