/* A guess at each key's short rule. Signal-safe.
 *
 * A hint has no tag, so the hints stay in the processor's nearest cache when the rules do not. A
 * walk goes on with the hint while a predicted branch compares it with the rule, and so the misses
 * of successive frames overlap. The first rule to take a slot keeps it: threads that took turns at
 * a slot would pass its line to and fro. */
#ifndef UNWIND_HINTS_H
#define UNWIND_HINTS_H

#include "unwind/cache.h"

enum {
    HINT_COUNT = 1 << 14,
    /* A smaller cache is as near as the hints, and a short-lived process is spared their pages. */
    MIN_HINTED_SETS = 512,
};

extern _Atomic uint16_t rule_hints[HINT_COUNT] __attribute__((visibility("hidden")));

/* As cache_find_quickly. */
static ALWAYS_INLINE uint64_t cache_find_hinted(uint64_t key, enum key_space space, uint64_t mask)
{
    uint64_t rule = cache_find_quickly(key, space, mask);
    if (UNLIKELY(mask < MIN_HINTED_SETS - 1))
        return rule;
    _Atomic uint16_t *slot = &rule_hints[key % HINT_COUNT];
    uint64_t hint = atomic_load_explicit(slot, memory_order_relaxed);
    uint64_t copy = hint;
    __asm__("" : "+r"(copy)); /* or the compiler would return the rule, which is equal but late */
    if (LIKELY(rule == copy))
        return hint;
    if (hint == 0 && rule < SHORT_RULE_LIMIT)
        atomic_store_explicit(slot, (uint16_t)rule, memory_order_relaxed);
    return rule;
}

#endif
