/* Fails the allocation at which `countdown` reaches 0, in a program that is linked with
 * WITH_FAILING_ALLOCATIONS. */
#ifndef FAILING_ALLOCATIONS_H
#define FAILING_ALLOCATIONS_H

#include <stddef.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void __real_free(void *block);
__typeof__(__real_malloc) __wrap_malloc;
__typeof__(__real_calloc) __wrap_calloc;
__typeof__(__real_realloc) __wrap_realloc;
__typeof__(__real_free) __wrap_free;

static long countdown, live_blocks;

static void *counted(void *block)
{
    live_blocks += block != NULL;
    return block;
}

void *__wrap_malloc(size_t size)
{
    return --countdown == 0 ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return --countdown == 0 ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    if (!block)
        return __wrap_malloc(size);
    return --countdown == 0 ? NULL : __real_realloc(block, size);
}

void __wrap_free(void *block)
{
    live_blocks -= block != NULL;
    __real_free(block);
}

#endif
