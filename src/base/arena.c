#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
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

/* It has a byte more than `size`. */
static uint8_t *take(struct arena *arena, size_t size)
{
    size_t needed = (size + ALIGNMENT) & ~(size_t)(ALIGNMENT - 1);
    if (needed > arena->capacity - arena->used && !add_block(arena, needed))
        return NULL;
    arena->used += needed;
    return arena->newest->data + arena->used - needed;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    uint8_t *memory = take(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *arena_copy(struct arena *arena, struct bytes bytes)
{
    uint8_t *copy = take(arena, bytes.size);
    if (!copy)
        return NULL;
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = 0;
    return copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return NULL;
    char *copy = arena_copy(arena, bytes_of_string(text));
    free(text);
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
