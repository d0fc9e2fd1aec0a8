#include "base/own_memory.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "base/kernel.h"
#include "base/memory.h"

enum { MAX_RANGES = 64 };

static struct {
    _Atomic uintptr_t start, end;
} ranges[MAX_RANGES];
static atomic_size_t range_count;

void *own_memory_allocate(size_t size)
{
    void *pages = kernel_allocate(size);
    if (!pages)
        return NULL;
    KERNEL(SYS_munlock, pages, size); /* the program may have asked for MCL_FUTURE */
    KERNEL(SYS_madvise, pages, size, MADV_NOHUGEPAGE);
    own_memory_add(pages, size);
    return pages;
}

void own_memory_add(const void *start, size_t size)
{
    size_t index = atomic_fetch_add(&range_count, 1);
    if (index >= MAX_RANGES)
        return;
    atomic_store(&ranges[index].start, (uintptr_t)page_start((uintptr_t)start));
    atomic_store(&ranges[index].end, (uintptr_t)page_round_up((uintptr_t)start + size));
}

bool own_memory_at(size_t index, struct own_range *range)
{
    if (index >= MIN(atomic_load(&range_count), MAX_RANGES))
        return false;
    range->end = atomic_load(&ranges[index].end);
    range->start = MIN(atomic_load(&ranges[index].start), range->end);
    return true;
}
