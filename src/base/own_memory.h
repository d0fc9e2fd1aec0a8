/* The memory that an observer keeps in another program's process, for good. It is listed, so that
 * the program's limit on locked memory need not pay for it. Signal-safe. */
#ifndef BASE_OWN_MEMORY_H
#define BASE_OWN_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct own_range {
    uintptr_t start, end; /* whole pages */
};

/* Zeroed pages that are never freed and never locked, or NULL. */
void *own_memory_allocate(size_t size);

/* Lists memory that was mapped in another way. */
void own_memory_add(const void *start, size_t size);

/* The ranges are numbered from 0, in no order. False past the last. */
bool own_memory_at(size_t index, struct own_range *range);

#endif
