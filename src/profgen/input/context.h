/* A calling context is a list of frames from the outermost, each as a number. */
#ifndef PROFGEN_INPUT_CONTEXT_H
#define PROFGEN_INPUT_CONTEXT_H

#include "profgen/common/need.h"
#include "profgen/options.h"

/* Thirty times the stack that perf records. A deeper context keeps its innermost frames. */
enum { MAX_CONTEXT_DEPTH = 4096 };

/* Of frames that repeat in a row, keeps one round, and then applies the limit of depth. */
void context_shorten(id_list *frames, const struct profgen_options *options);

static inline struct bytes context_key(const id_list *frames)
{
    return (struct bytes){(const uint8_t *)frames->items, frames->count * sizeof *frames->items};
}

/* Turns the frames from `start` on around, for those who collect them from the innermost. */
static inline void context_reverse_from(id_list *frames, size_t start)
{
    for (size_t end = frames->count; start + 1 < end; start++, end--) {
        uint32_t frame = frames->items[start];
        frames->items[start] = frames->items[end - 1];
        frames->items[end - 1] = frame;
    }
}

#endif
