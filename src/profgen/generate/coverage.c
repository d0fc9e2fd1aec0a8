#include "profgen/generate/coverage.h"

#include "profgen/common/sort.h"

void coverage_add(struct coverage *coverage, struct count range)
{
    PUSH(&coverage->boundaries, (struct boundary){range.from, false, range.count});
    PUSH(&coverage->boundaries, (struct boundary){range.to + 1, true, range.count});
}

void coverage_find(struct coverage *coverage, const struct count_list *ranges)
{
    FOR_EACH (range, ranges)
        coverage_add(coverage, *range);
    SORT_BY_FIRST_FIELD(&coverage->boundaries);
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
