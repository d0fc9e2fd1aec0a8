/* Many small allocations that never move and are freed together. All zeroes is an empty arena. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/reader.h"

struct arena {
    struct arena_block *newest;
    size_t used;
    size_t capacity;
};

/* Zeroes, aligned to 8, or NULL if memory ran out. */
void *arena_allocate(struct arena *arena, size_t size);

/* A terminated copy, aligned to 8, or NULL if memory ran out. */
void *arena_copy(struct arena *arena, struct bytes bytes);
PRINTF_LIKE(2, 3) char *arena_format(struct arena *arena, const char *format, ...);
void arena_deinit(struct arena *arena);

#endif
