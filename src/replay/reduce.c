/* Finds the least that still fails. */
#include <framewright/replay.h>
#include <string.h>

/* Clears the next `size` parts that are set, and puts them back unless it still fails. */
static bool can_drop(bool *parts, size_t count, size_t *at, size_t size,
                     bool (*still_fails)(void *), void *context)
{
    while (*at < count && !parts[*at])
        ++*at;
    size_t first = *at;
    while (*at < count && parts[*at] && *at - first < size)
        parts[(*at)++] = false;
    if (*at > first && still_fails(context))
        return true;
    memset(parts + first, true, *at - first);
    return false;
}

void fw_replay_reduce(bool *parts, size_t count, bool (*still_fails)(void *context), void *context)
{
    for (size_t size = count; size > 0;) {
        bool has_dropped = false;
        for (size_t at = 0; at < count;)
            has_dropped |= can_drop(parts, count, &at, size, still_fails, context);
        size = size == 1 ? has_dropped : size / 2;
    }
}
