#include "profgen/input/context.h"

static size_t remove_repeats(uint32_t *frames, size_t count, size_t period)
{
    size_t kept = period;
    size_t matched = 0;
    for (size_t i = period; i < count; i++) {
        matched = frames[i] == frames[kept - period] ? matched + 1 : 0;
        frames[kept++] = frames[i];
        if (matched == period) {
            kept -= period;
            matched = 0;
        }
    }
    return kept;
}

static void keep_innermost(id_list *frames, uint64_t depth)
{
    if (frames->count > depth) {
        size_t excess = frames->count - depth;
        vector_splice(frames, 0, excess, 0);
    }
}

void context_shorten(id_list *frames, const struct profgen_options *options)
{
    for (size_t period = 1;
         period <= MIN(frames->count / 2, (uint64_t)options->max_recursion_period); period++)
        frames->count = remove_repeats(frames->items, frames->count, period);
    keep_innermost(frames, MIN((uint64_t)options->max_context_depth, MAX_CONTEXT_DEPTH));
}
