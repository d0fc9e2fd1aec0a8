/* The rules that a thread used last, by the place on the stack where it used them. Signal-safe.
 *
 * One walk of a thread mostly meets the frames of the one before, at the same addresses. Looking
 * their rules up by sp takes the load of the return address and the hash out of the chain of
 * dependent loads, and neighbouring frames share a line. An entry is a single word that holds its
 * whole key, so it is right whoever wrote it: threads may share a table, and walks may nest. */
#ifndef UNWIND_RECENT_H
#define UNWIND_RECENT_H

#include "unwind/cache.h"

enum {
    RECENT_TABLES = 64,
    RECENT_SIZE = 512,
    RECENT_IS_ADDRESS = 1 << 14,
};

struct recent_rules {
    _Atomic uint64_t entries[RECENT_SIZE];
};

/* This thread's table. */
extern SIGNAL_SAFE_TLS _Atomic(struct recent_rules *) own_recent_rules;

void recent_rules_assign(void);

/* NULL the first time: a thread that walks only once is spared the page. */
static ALWAYS_INLINE struct recent_rules *recent_rules(void)
{
    struct recent_rules *own = atomic_load_explicit(&own_recent_rules, memory_order_relaxed);
    if (UNLIKELY(!own))
        recent_rules_assign();
    return own;
}

static ALWAYS_INLINE _Atomic uint64_t *recent_entry(struct recent_rules *table, uint64_t sp)
{
    return &table->entries[sp / 16 % RECENT_SIZE];
}

/* An entry is its key, and below that its short rule and this. An empty one matches no frame, since
 * no unloadable code has the key 0. */
static ALWAYS_INLINE uint64_t recent_space(enum key_space space)
{
    return space == KEYS_OF_ADDRESSES ? RECENT_IS_ADDRESS : 0;
}

/* Empties this thread's table. */
void recent_rules_clear(void);

#endif
