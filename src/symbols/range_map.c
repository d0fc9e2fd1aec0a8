#include "symbols/range_map.h"

/* The ranges that have begun, with the highest value on top. One that has ended leaves when it
 * reaches the top. */
struct heap {
    struct range *items;
    size_t count;
};

static void heap_push(struct heap *heap, struct range range)
{
    size_t at = heap->count++;
    for (; at > 0 && heap->items[(at - 1) / 2].value < range.value; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = range;
}

static void heap_pop(struct heap *heap)
{
    struct range last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && heap->items[child + 1].value > heap->items[child].value;
        if (heap->items[child].value <= last.value)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
}

bool range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint32_t value)
{
    return start >= end || vector_push(&map->ranges, (struct range){start, end, value});
}

static int compare_starts(const void *left, const void *right)
{
    return THREE_WAY(((const struct range *)left)->start, ((const struct range *)right)->start);
}

bool range_map_finish(struct range_map *map)
{
    vector_sort(&map->ranges, compare_starts);
    struct range *ranges = map->ranges.items;
    size_t count = map->ranges.count;
    struct heap open = {ranges, 0}; /* it takes the place of the ranges that have been read */
    struct range_map flat = {0};
    bool has_memory = true;
    uint64_t at = 0;
    for (size_t next = 0; has_memory && (next < count || open.count > 0);) {
        if (open.count == 0)
            at = ranges[next].start;
        while (next < count && ranges[next].start == at)
            heap_push(&open, ranges[next++]);
        uint64_t end = MIN(open.items[0].end, next < count ? ranges[next].start : UINT64_MAX);
        has_memory = range_map_add(&flat, at, end, open.items[0].value);
        at = end;
        while (open.count > 0 && open.items[0].end <= at)
            heap_pop(&open);
    }
    range_map_deinit(map);
    *map = flat;
    return has_memory;
}

uint32_t range_map_find(const struct range_map *map, uint64_t address)
{
    size_t count = vector_upper_bound(&map->ranges, start, address);
    return count > 0 && address < map->ranges.items[count - 1].end
               ? map->ranges.items[count - 1].value
               : NO_INDEX;
}

void range_map_deinit(struct range_map *map)
{
    vector_deinit(&map->ranges);
}
