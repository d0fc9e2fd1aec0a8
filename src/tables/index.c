/* An index of our own, for a table that has none. Signal-safe. */
#include "tables/search.h"

static void sift_down(struct fde_pair *heap, size_t root, size_t count)
{
    struct fde_pair moving = heap[root];
    for (size_t child; (child = 2 * root + 1) < count; root = child) {
        child += child + 1 < count && heap[child + 1].start > heap[child].start;
        if (heap[child].start <= moving.start)
            break;
        heap[root] = heap[child];
    }
    heap[root] = moving;
}

/* A heap sort, because qsort allocates. */
static void sort_pairs(struct fde_pair *pairs, size_t count)
{
    for (size_t root = count / 2; root-- > 0;)
        sift_down(pairs, root, count);
    while (count-- > 1) {
        struct fde_pair largest = pairs[0];
        pairs[0] = pairs[count];
        pairs[count] = largest;
        sift_down(pairs, 0, count);
    }
}

size_t fde_pairs_collect(const struct cfi_section *section, uint64_t low, uint64_t high,
                         struct fde_pair *pairs, size_t capacity)
{
    size_t count = 0;
    struct fde fde = {0};
    struct fault fault;
    for (uint64_t offset = 0; cfi_next_fde(section, &offset, &fde, &fault);) {
        /* Linkers leave the FDEs of discarded functions in .debug_frame, at address 0. */
        bool discarded = section->is_debug_frame && fde.start == section->bias;
        if (fde.size == 0 || fde.start < low || fde.start >= high || discarded)
            continue;
        if (pairs && count == capacity)
            break;
        if (pairs)
            pairs[count] = (struct fde_pair){fde.start - low, fde.offset};
        count++;
    }
    if (pairs)
        sort_pairs(pairs, count);
    return count;
}

void unwind_table_set_index(struct unwind_table *table, const struct fde_pair *pairs, size_t count,
                            uint64_t low)
{
    table->index = (struct fde_index){(const uint8_t *)pairs, count,           low,
                                      table->section.address, DW_EH_PE_udata8, sizeof(uint64_t)};
}
