/* The rules of this process, by key. Signal-safe, and shared by all threads without a lock.
 *
 * A key is a return address, or an interrupted pc + 1: in both cases one more than the address
 * whose row is wanted. Code that can be unloaded has keys of its own; see code_keys.h.
 *
 * A walk is one chain of dependent loads, and between walks the program pushes the table out of the
 * processor's caches. So the table is dense, and a lookup reads one line and takes no branch. An
 * entry is a single word, which is read and written atomically: the key's upper bits, then the
 * key's space, then the rule. The key's lowest bits are implied by the set, for every size of the
 * table, so it grows just by using more of its array, and a process that walks little touches one
 * page of it. */
#ifndef UNWIND_CACHE_H
#define UNWIND_CACHE_H

#include <stdatomic.h>

#include "codemap/code_keys.h"
#include "tables/rule.h"

enum key_space { KEYS_OF_ADDRESSES, KEYS_OF_UNLOADABLE_CODE };

enum {
    CACHE_IMPLIED_BITS = 6,
    CACHE_WAYS = 4,
    CACHE_MIN_SETS = 2 << CACHE_IMPLIED_BITS,
    /* A key whose set is full goes to the one whose index differs in this bit. */
    CACHE_OTHER_SET = 1 << CACHE_IMPLIED_BITS,
    CACHE_MAX_BITS = 15,
    CACHE_TAG_SHIFT = RULE_BITS + 1,
    CACHE_KEY_BITS = 64 - CACHE_TAG_SHIFT + CACHE_IMPLIED_BITS,
};

struct cache_set {
    _Atomic uint64_t ways[CACHE_WAYS];
};

extern struct cache_set cache_sets[1 << CACHE_MAX_BITS] __attribute__((visibility("hidden")));
extern _Atomic uint32_t cache_mask __attribute__((visibility("hidden")));

static ALWAYS_INLINE uint64_t cache_index(uint64_t key, uint64_t mask)
{
    return (key ^ key >> CACHE_MAX_BITS) & mask;
}

/* An entry without its rule. The key must fit in CACHE_KEY_BITS. */
static ALWAYS_INLINE uint64_t cache_tag(uint64_t key, enum key_space space)
{
    return (key >> CACHE_IMPLIED_BITS) << CACHE_TAG_SHIFT | (uint64_t)space << RULE_BITS;
}

/* The set's rule for the tag, and else a number beyond all rules. */
static ALWAYS_INLINE uint64_t cache_set_find(const struct cache_set *set, uint64_t tag)
{
    __asm__("" : "+r"(set)); /* one address for the four loads */
    uint64_t a = atomic_load_explicit(&set->ways[0], memory_order_relaxed) ^ tag;
    uint64_t b = atomic_load_explicit(&set->ways[1], memory_order_relaxed) ^ tag;
    uint64_t c = atomic_load_explicit(&set->ways[2], memory_order_relaxed) ^ tag;
    uint64_t d = atomic_load_explicit(&set->ways[3], memory_order_relaxed) ^ tag;
    a = MIN(a, b);
    c = MIN(c, d);
    __asm__("" : "+r"(a), "+r"(c)); /* keeps the comparisons a tree, which is shorter */
    return MIN(a, c);
}

/* Looks in the key's first set, where nearly all are. If it is not there, the result is beyond all
 * rules, or 0. */
static ALWAYS_INLINE uint64_t cache_find_quickly(uint64_t key, enum key_space space, uint64_t mask)
{
    return cache_set_find(&cache_sets[cache_index(key, mask)], cache_tag(key, space));
}

/* A rule of kind RULE_NONE if there is none. */
packed_rule cache_find(uint64_t key, enum key_space space);

void cache_insert(uint64_t key, enum key_space space, packed_rule rule);

/* Returns the cache to its state at the start, for measuring and testing the walks that miss. */
void cache_clear(void);

#endif
