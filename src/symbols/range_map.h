/* From addresses to values. Where ranges overlap, the highest value wins. All zeroes is empty. */
#ifndef SYMBOLS_RANGE_MAP_H
#define SYMBOLS_RANGE_MAP_H

#include "base/interner.h"

struct range {
    uint64_t start, end;
    uint32_t value;
};

struct range_map {
    VECTOR(struct range) ranges; /* sorted and disjoint once it is finished */
};

/* Both return false if memory ran out. An empty range is ignored. */
bool range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint32_t value);
bool range_map_finish(struct range_map *map);

/* NO_INDEX if no range holds the address. */
uint32_t range_map_find(const struct range_map *map, uint64_t address);

void range_map_deinit(struct range_map *map);

#endif
