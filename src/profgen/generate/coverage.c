#include "profgen/generate/coverage.h"

void coverage_add(struct coverage *coverage, struct count range)
{
    PUSH(&coverage->boundaries, (struct boundary){range.from, false, range.count});
    PUSH(&coverage->boundaries, (struct boundary){range.to + 1, true, range.count});
}

static int compare_boundaries(const void *a, const void *b)
{
    return THREE_WAY(((const struct boundary *)a)->at, ((const struct boundary *)b)->at);
}

void coverage_find(struct coverage *coverage, const struct count_list *ranges)
{
    FOR_EACH (range, ranges)
        coverage_add(coverage, *range);
    vector_sort(&coverage->boundaries, compare_boundaries);
    coverage->runs.count = 0;
    unsigned __int128 sum = 0;
    size_t open = 0;
    place start = OUTSIDE;
    FOR_EACH (boundary, &coverage->boundaries) {
        if (open > 0 && boundary->at > start)
            PUSH(&coverage->runs,
                 (struct count){start, boundary->at - 1, (uint64_t)MIN(sum, UINT64_MAX)});
        start = boundary->at;
        sum = boundary->is_end ? sum - boundary->count : sum + boundary->count;
        open = boundary->is_end ? open - 1 : open + 1;
    }
    coverage->boundaries.count = 0;
}

void coverage_deinit(struct coverage *coverage)
{
    vector_deinit(&coverage->boundaries);
    vector_deinit(&coverage->runs);
}
