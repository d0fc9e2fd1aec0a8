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
    /* A short rule is the size and slot of a RULE_SP, or 0 for RULE_FRAME_RECORD. */
    SHORT_RULE_BITS = 16,
    SHORT_RULE_LIMIT = 1 << SHORT_RULE_BITS,
};

struct recent_rules {
    _Atomic uint64_t entries[RECENT_SIZE];
};

/* This thread's table. */
extern SIGNAL_SAFE_TLS _Atomic(struct recent_rules *) own_recent_rules;

struct recent_rules *recent_rules_assign(void);

static ALWAYS_INLINE struct recent_rules *recent_rules(void)
{
    struct recent_rules *own = atomic_load_explicit(&own_recent_rules, memory_order_relaxed);
    return LIKELY(own) ? own : recent_rules_assign();
}

static ALWAYS_INLINE _Atomic uint64_t *recent_entry(struct recent_rules *table, uint64_t sp)
{
    return &table->entries[sp / 16 % RECENT_SIZE];
}

/* An entry without its short rule. It is never that of an empty one, since no unloadable code has
 * the key 0. The key must fit in CODE_KEY_BITS. */
static ALWAYS_INLINE uint64_t recent_tag(uint64_t key, enum key_space space)
{
    return (2 * key + (space == KEYS_OF_ADDRESSES)) << SHORT_RULE_BITS;
}

/* Empties this thread's table. */
void recent_rules_clear(void);

#endif
