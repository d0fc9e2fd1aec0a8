#include "base/arena.h"

#include <stdlib.h>

enum { FIRST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 18, ALIGNMENT = 8 };

struct arena_block {
    struct arena_block *older;
    _Alignas(ALIGNMENT) uint8_t data[];
};

static bool add_block(struct arena *arena, size_t needed)
{
    size_t usual = arena->newest ? MIN(2 * arena->capacity, LARGEST_BLOCK) : FIRST_BLOCK;
    size_t capacity = MAX(usual, needed);
    struct arena_block *block = malloc(sizeof *block + capacity);
    if (!block)
        return false;
    block->older = arena->newest;
    *arena = (struct arena){.newest = block, .capacity = capacity};
    return true;
}

void *arena_copy(struct arena *arena, struct bytes bytes)
{
    size_t needed = (bytes.size + ALIGNMENT) & ~(size_t)(ALIGNMENT - 1);
    if (needed > arena->capacity - arena->used && !add_block(arena, needed))
        return NULL;
    uint8_t *copy = arena->newest->data + arena->used;
    arena->used += needed;
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = 0;
    return copy;
}

void arena_deinit(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (struct arena){0};
}
