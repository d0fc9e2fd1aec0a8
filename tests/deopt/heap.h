/* A copying collector that moves every object each time, and spoils the old copies. */
#ifndef DEOPT_HEAP_H
#define DEOPT_HEAP_H

#include <pthread.h>

#include "client.h"

struct cell {
    struct cell *moved;
    uint64_t number;
    struct cell *links[2];
};

enum { HEAP_CELLS = 1 << 17 };

static struct {
    struct cell spaces[2][HEAP_CELLS];
    unsigned current;
    size_t used;
    unsigned long collections;
} heap;

/* The interpreter's own reference. */
static struct cell *own_root;

static inline struct cell *new_cell(uint64_t number)
{
    size_t index = __atomic_fetch_add(&heap.used, 1, __ATOMIC_RELAXED);
    EXPECT(index < HEAP_CELLS);
    struct cell *cell = &heap.spaces[heap.current][index];
    memset(cell, 0, sizeof *cell);
    cell->number = number;
    return cell;
}

static inline bool is_live(const struct cell *cell)
{
    return (uintptr_t)cell - (uintptr_t)heap.spaces[heap.current] <
           __atomic_load_n(&heap.used, __ATOMIC_RELAXED) * sizeof *cell;
}

static inline uint64_t number_in(const void *reference)
{
    EXPECT(is_live((const struct cell *)reference));
    return ((const struct cell *)reference)->number;
}

/* A reference that is listed twice is no longer in the old space the second time. */
static inline void forward(struct cell **reference)
{
    struct cell *old = *reference;
    if (!old)
        return;
    EXPECT((uintptr_t)old - (uintptr_t)heap.spaces[!heap.current] < sizeof heap.spaces[0]);
    if (!old->moved) {
        struct cell *copy = new_cell(0);
        *copy = *old;
        old->moved = copy;
    }
    *reference = old->moved;
}

static inline void copy_heap(void *unused, void **const *references, size_t count)
{
    (void)unused;
    size_t old_count = heap.used;
    heap.current = !heap.current;
    heap.used = 0;
    forward(&own_root);
    for (size_t i = 0; i < count; i++)
        forward((struct cell **)references[i]);
    for (size_t i = 0; i < heap.used; i++) {
        forward(&heap.spaces[heap.current][i].links[0]);
        forward(&heap.spaces[heap.current][i].links[1]);
    }
    memset(heap.spaces[!heap.current], 0xdd, old_count * sizeof(struct cell));
    heap.collections++;
}

static inline void collect(void)
{
    MUST(fw_deopt_collect(self, copy_heap, NULL, &error));
}

#endif
