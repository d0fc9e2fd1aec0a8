/* Numbered items of one size, such as one for each thread. They lie in slabs that double in size
 * and are never freed. So a process with few threads maps little, and one with many threads has
 * few mappings. Signal-safe. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { POOL_CAPACITY = 1 << 16, POOL_SLAB_COUNT = 17, POOL_WORD_BITS = 32 };

/* All zeroes is an empty one. Every call on it must pass the same item size. */
struct pool {
    _Atomic(uint8_t *) slabs[POOL_SLAB_COUNT];
    _Atomic uint32_t taken[POOL_CAPACITY / POOL_WORD_BITS];
};

/* The item with that number, which is zeroed when it is new. NULL if memory ran out, or past the
 * capacity. */
void *pool_reach(struct pool *pool, size_t item_size, size_t index);

/* The same without allocating. NULL if the pool has not grown that far. */
void *pool_at(struct pool *pool, size_t item_size, size_t index);

/* Takes the first free item and gives its number. It holds what its last user left. */
void *pool_take(struct pool *pool, size_t item_size, uint32_t *index);
void pool_release(struct pool *pool, uint32_t index);

static inline bool pool_is_taken(struct pool *pool, uint32_t index)
{
    return atomic_load(&pool->taken[index / POOL_WORD_BITS]) >> index % POOL_WORD_BITS & 1;
}

#endif
