/* A small copy of the cache's short rules, which stays nearer to the processor. Signal-safe.
 *
 * An entry is half a word: a rule, and 16 bits of its key. The set implies the 13 bits below those.
 * The bits above are checked apart: of all the megabytes whose keys share these 29 bits, only the
 * first to come may ever have entries. Other keys are served by the cache itself. */
#ifndef UNWIND_NEAR_H
#define UNWIND_NEAR_H

#include "unwind/cache.h"

enum {
    NEAR_SET_BITS = 13,
    NEAR_TAG_BITS = 32 - SHORT_RULE_BITS,
    NEAR_REGION_BITS = 20,
    NEAR_REGIONS = 1 << (NEAR_SET_BITS + NEAR_TAG_BITS - NEAR_REGION_BITS),
    /* A cache with fewer sets is near already, and a short-lived process is spared these pages. */
    NEAR_MIN_CACHE_SETS = 512,
};

struct near_set {
    _Atomic uint32_t ways[2];
};

struct near_rules {
    struct near_set sets[1 << NEAR_SET_BITS];
    _Atomic uint32_t regions[NEAR_REGIONS]; /* 0 until one comes */
};

extern struct near_rules near_rules __attribute__((visibility("hidden")));

static ALWAYS_INLINE bool near_is_used(void)
{
    return atomic_load_explicit(&cache_mask, memory_order_relaxed) >= NEAR_MIN_CACHE_SETS - 1;
}

/* One number for a key and its space. Both spaces begin near 0, so one is moved off the other. */
static ALWAYS_INLINE uint64_t near_key(uint64_t key, enum key_space space)
{
    const uint64_t half_the_regions = (uint64_t)NEAR_REGIONS / 2 << NEAR_REGION_BITS;
    return space == KEYS_OF_ADDRESSES ? key : key ^ half_the_regions;
}

/* Never 0, and different in each space for all keys whatever. */
static ALWAYS_INLINE uint64_t near_region(uint64_t near_key, enum key_space space)
{
    return 2 * (near_key >> NEAR_REGION_BITS) + 1 + space;
}

static ALWAYS_INLINE _Atomic uint32_t *near_owner(uint64_t near_key)
{
    return &near_rules.regions[(near_key >> NEAR_REGION_BITS) % NEAR_REGIONS];
}

static ALWAYS_INLINE struct near_set *near_set_of(uint64_t key)
{
    return &near_rules.sets[key % (1 << NEAR_SET_BITS)];
}

static ALWAYS_INLINE uint32_t near_tag(uint64_t near_key)
{
    return (uint32_t)(near_key >> NEAR_SET_BITS) << SHORT_RULE_BITS;
}

/* False if the key's rule is not here. Any number may be asked for. */
static ALWAYS_INLINE bool near_find(uint64_t key, enum key_space space, uint64_t *rule)
{
    key = near_key(key, space);
    const struct near_set *set = near_set_of(key);
    uint32_t a = atomic_load_explicit(&set->ways[0], memory_order_relaxed) ^ near_tag(key);
    uint32_t b = atomic_load_explicit(&set->ways[1], memory_order_relaxed) ^ near_tag(key);
    *rule = MIN(a, b);
    return LIKELY(atomic_load_explicit(near_owner(key), memory_order_relaxed) ==
                  near_region(key, space)) &&
           LIKELY(*rule - 1 < SHORT_RULE_LIMIT - 1);
}

/* Offers a short rule of the cache. `chance` is any number that varies between calls. */
static ALWAYS_INLINE void near_offer(uint64_t key, enum key_space space, uint64_t rule,
                                     uint64_t chance)
{
    /* Threads that took turns at a set would pass its line to and fro, so few offers replace. */
    const uint64_t offers_per_replacement = 512;
    key = near_key(key, space);
    uint32_t region = (uint32_t)near_region(key, space);
    uint32_t owner = atomic_load_explicit(near_owner(key), memory_order_relaxed);
    if (owner != region &&
        (owner != 0 || !atomic_compare_exchange_strong(near_owner(key), &owner, region)))
        return;
    _Atomic uint32_t *ways = near_set_of(key)->ways;
    bool is_full = atomic_load_explicit(&ways[1], memory_order_relaxed) != 0;
    if (is_full && chance % offers_per_replacement != 0)
        return;
    atomic_store_explicit(&ways[1], atomic_load_explicit(&ways[0], memory_order_relaxed),
                          memory_order_relaxed);
    atomic_store_explicit(&ways[0], near_tag(key) | (uint32_t)rule, memory_order_relaxed);
}

#endif
