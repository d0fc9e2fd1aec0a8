/* A hash table from four numbers to a count and a link. A lookup reads one cache line, where the
 * interner's reads three. All zeroes is an empty one. */
#ifndef PROFGEN_COMMON_TABLE_H
#define PROFGEN_COMMON_TABLE_H

#include "profgen/common/need.h"

struct key {
    uint32_t a, b, c, d;
};

struct entry {
    struct key key;
    uint64_t count; /* starts as 0 */
    uint32_t link;  /* starts as NO_INDEX */
    uint16_t flags; /* start as 0 */
    bool is_used;
};

struct table {
    struct entry *slots;
    size_t slot_count, count, limit;
};

void table_grow(struct table *table);
void table_clear(struct table *table);
void table_deinit(struct table *table);

static ALWAYS_INLINE size_t table_hash(struct key key)
{
    uint64_t low = key.a | (uint64_t)key.b << 32;
    uint64_t high = key.c | (uint64_t)key.d << 32;
    uint64_t hash = low * 0x9e3779b97f4a7c15 + high * 0xd6e8feb86659fd93;
    return (hash ^ hash >> 32) * 0xff51afd7ed558ccd >> 32;
}

/* The key's slot, or the free one where it belongs. */
static ALWAYS_INLINE struct entry *table_slot(const struct table *table, struct key key,
                                              size_t hash)
{
    for (;; hash++) {
        struct entry *slot = &table->slots[hash & (table->slot_count - 1)];
        uint32_t difference = (slot->key.a ^ key.a) | (slot->key.b ^ key.b) |
                              (slot->key.c ^ key.c) | (slot->key.d ^ key.d);
        if (LIKELY(difference == 0) || !slot->is_used)
            return slot;
    }
}

/* Makes room for this many more keys. */
static ALWAYS_INLINE void table_reserve(struct table *table, size_t more)
{
    while (UNLIKELY(table->count + more > table->limit))
        table_grow(table);
}

/* As table_get, once there is room. */
static ALWAYS_INLINE struct entry *table_get_hashed(struct table *table, struct key key,
                                                    size_t hash)
{
    struct entry *slot = table_slot(table, key, hash);
    if (UNLIKELY(!slot->is_used)) {
        *slot = (struct entry){.key = key, .link = NO_INDEX, .is_used = true};
        table->count++;
    }
    return slot;
}

/* Adds the key if it is absent. The entry stays in place until the next one is added. */
static ALWAYS_INLINE struct entry *table_get(struct table *table, struct key key)
{
    table_reserve(table, 1);
    return table_get_hashed(table, key, table_hash(key));
}

/* Starts to fetch a key's slot from memory, and returns its hash. The table has room. */
static ALWAYS_INLINE size_t table_prefetch(const struct table *table, struct key key)
{
    size_t hash = table_hash(key);
    __builtin_prefetch(&table->slots[hash & (table->slot_count - 1)], 1);
    return hash;
}

/* NULL if the key is absent. */
static inline struct entry *table_find(const struct table *table, struct key key)
{
    struct entry *slot = table->count > 0 ? table_slot(table, key, table_hash(key)) : NULL;
    return slot && slot->is_used ? slot : NULL;
}

static inline struct key key_of_wide(uint64_t wide, uint32_t c, uint32_t d)
{
    return (struct key){(uint32_t)wide, (uint32_t)(wide >> 32), c, d};
}

#define FOR_EACH_ENTRY(entry_, table)                                                              \
    for (struct entry * (entry_) = (table)->slots;                                                 \
         (entry_) && (entry_) < (table)->slots + (table)->slot_count; (entry_)++)                  \
        if ((entry_)->is_used)

#endif
