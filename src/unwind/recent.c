#include "unwind/recent.h"

_Static_assert(CODE_KEY_BITS + SHORT_RULE_BITS <= 64, "an entry is one word");

SIGNAL_SAFE_TLS _Atomic(struct recent_rules *) own_recent_rules;

/* Not thread-local: a library that dlopen loads gets only a few hundred bytes of that. */
static _Alignas(MIN_PAGE_SIZE) struct recent_rules tables[RECENT_TABLES];
static WARM_DATA atomic_uint tables_assigned;

void recent_rules_assign(void)
{
    struct recent_rules *table = &tables[atomic_fetch_add(&tables_assigned, 1) % RECENT_TABLES];
    atomic_store_explicit(&own_recent_rules, table, memory_order_relaxed);
}

void recent_rules_clear(void)
{
    struct recent_rules *table = recent_rules();
    for (unsigned i = 0; table && i < RECENT_SIZE; i++)
        atomic_store_explicit(&table->entries[i], 0, memory_order_relaxed);
}
