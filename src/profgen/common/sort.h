/* A stable sort by a 32-bit key that is an item's first field. It is several times as fast as qsort
 * on the places of a large binary. */
#ifndef PROFGEN_COMMON_SORT_H
#define PROFGEN_COMMON_SORT_H

#include "profgen/common/need.h"

#define SORT_BY_FIRST_FIELD(vector)                                                                \
    sort_items((uint8_t *)(vector)->items, (vector)->count, sizeof *(vector)->items)

enum { MAX_SORTED_SIZE = 32, FEWEST_FOR_RADIX = 48 };

static ALWAYS_INLINE uint32_t sort_key(const uint8_t *item)
{
    uint32_t key;
    memcpy(&key, item, sizeof key);
    return key;
}

static ALWAYS_INLINE void sort_by_insertion(uint8_t *items, size_t count, size_t size)
{
    for (size_t i = 1; i < count; i++) {
        uint8_t item[MAX_SORTED_SIZE];
        uint8_t *hole = items + i * size;
        memcpy(item, hole, size);
        for (; hole > items && sort_key(hole - size) > sort_key(item); hole -= size)
            memcpy(hole, hole - size, size);
        memcpy(hole, item, size);
    }
}

/* False, and nothing is moved, if all have the same byte there. */
static ALWAYS_INLINE bool sort_by_byte(const uint8_t *from, uint8_t *to, size_t count, size_t size,
                                       unsigned shift)
{
    size_t starts[256 + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(sort_key(from + i * size) >> shift & 0xff) + 1]++;
    if (starts[(sort_key(from) >> shift & 0xff) + 1] == count)
        return false;
    for (size_t i = 1; i < COUNT_OF(starts); i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        memcpy(to + starts[sort_key(from + i * size) >> shift & 0xff]++ * size, from + i * size,
               size);
    return true;
}

/* `size` is at most MAX_SORTED_SIZE. */
static ALWAYS_INLINE void sort_items(uint8_t *items, size_t count, size_t size)
{
    if (count < FEWEST_FOR_RADIX) {
        sort_by_insertion(items, count, size);
        return;
    }
    uint8_t *sides[2] = {items, allocate(count, size)};
    bool side = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        side ^= sort_by_byte(sides[side], sides[!side], count, size, shift);
    if (side)
        memcpy(items, sides[1], count * size);
    free(sides[1]);
}

#endif
