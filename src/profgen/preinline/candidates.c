#include "profgen/preinline/candidates.h"

/* What costs nothing comes first, then what is frequent, then what is small. */
static bool is_worse(const struct candidate *a, const struct candidate *b)
{
    return (THREE_WAY(a->size == 0, b->size == 0) ?: THREE_WAY(a->frequency, b->frequency) ?:
            THREE_WAY(b->size, a->size) ?: THREE_WAY(a->guid, b->guid)) < 0;
}

static void rise(candidate_heap *heap, size_t hole, struct candidate candidate)
{
    for (; hole > 0 && is_worse(&heap->items[(hole - 1) / 2], &candidate); hole = (hole - 1) / 2)
        heap->items[hole] = heap->items[(hole - 1) / 2];
    heap->items[hole] = candidate;
}

void candidates_push(candidate_heap *heap, struct candidate candidate)
{
    PUSH(heap, candidate);
    rise(heap, heap->count - 1, candidate);
}

/* The hole sinks to the bottom, to the right on a tie, and the last one rises from there. So equal
 * calls leave in the order that they do in llvm-profgen, which decides if the limit is near. */
struct candidate candidates_pop(candidate_heap *heap)
{
    struct candidate best = heap->items[0];
    struct candidate last = heap->items[--heap->count];
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < heap->count; hole = child) {
        child += child + 1 < heap->count && !is_worse(&heap->items[child + 1], &heap->items[child]);
        heap->items[hole] = heap->items[child];
    }
    rise(heap, hole, last);
    return best;
}
