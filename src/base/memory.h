/* The memory of a walk's target. A read copies every byte or fails; it never faults. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Divides the size of a page on every supported system. */
enum { MIN_PAGE_SIZE = 4096 };

struct memory {
    bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
};

static inline bool memory_read(const struct memory *memory, uint64_t address, void *buffer,
                               size_t size)
{
    return memory->read(memory->context, address, buffer, size);
}

/* An unsigned number of up to 8 bytes. */
static inline bool memory_read_number(const struct memory *memory, uint64_t address, size_t size,
                                      uint64_t *value)
{
    *value = 0;
    return memory_read(memory, address, value, size);
}

static inline uint64_t page_start(uint64_t address)
{
    return address & ~(uint64_t)(MIN_PAGE_SIZE - 1);
}

static inline uint64_t page_round_up(uint64_t address)
{
    return page_start(address + MIN_PAGE_SIZE - 1);
}

static inline void *pointer_at(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

#endif
