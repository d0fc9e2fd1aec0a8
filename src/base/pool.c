#include "base/pool.h"

#include "base/kernel.h"
#include "base/memory.h"
#include "base/own_memory.h"

/* Where an item lies. */
struct pool_position {
    unsigned slab;
    size_t slab_size, offset;
};

/* The first slab has a page of items, or one item if that is more. */
static struct pool_position position_of(size_t item_size, size_t index)
{
    size_t count = MAX(MIN_PAGE_SIZE / item_size, 1);
    unsigned slab = 0;
    for (; index >= count; count *= 2, slab++)
        index -= count;
    return (struct pool_position){slab, count * item_size, index * item_size};
}

void *pool_at(struct pool *pool, size_t item_size, size_t index)
{
    if (index >= POOL_CAPACITY)
        return NULL;
    struct pool_position at = position_of(item_size, index);
    uint8_t *slab = atomic_load(&pool->slabs[at.slab]);
    return slab ? slab + at.offset : NULL;
}

void *pool_reach(struct pool *pool, size_t item_size, size_t index)
{
    void *item = pool_at(pool, item_size, index);
    if (item || index >= POOL_CAPACITY)
        return item;
    struct pool_position at = position_of(item_size, index);
    uint8_t *none = NULL;
    /* If two threads get here at once, the loser's slab stays untouched and costs no memory. */
    atomic_compare_exchange_strong(&pool->slabs[at.slab], &none, own_memory_allocate(at.slab_size));
    return pool_at(pool, item_size, index);
}

void *pool_take(struct pool *pool, size_t item_size, uint32_t *index)
{
    for (uint32_t word = 0; word < COUNT_OF(pool->taken); word++) {
        uint32_t taken = atomic_load(&pool->taken[word]);
        for (unsigned tries = 0; taken != UINT32_MAX && tries < POOL_WORD_BITS; tries++) {
            uint32_t bit = ~taken & (taken + 1);
            taken = atomic_fetch_or(&pool->taken[word], bit);
            if (taken & bit)
                continue;
            *index = word * POOL_WORD_BITS + (uint32_t)__builtin_ctz(bit);
            void *item = pool_reach(pool, item_size, *index);
            if (!item)
                pool_release(pool, *index);
            return item;
        }
    }
    return NULL;
}

void pool_release(struct pool *pool, uint32_t index)
{
    atomic_fetch_and(&pool->taken[index / POOL_WORD_BITS], ~(1u << index % POOL_WORD_BITS));
}
