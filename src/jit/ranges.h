/* Hands out runs of granules, in constant time, and merges them again when they come back.
 *
 * Free runs are listed by size class. Their links lie in tags at their two ends, which may be apart
 * from the granules, since code cannot be written. Beyond `top` nothing has been touched. */
#ifndef JIT_RANGES_H
#define JIT_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_RANGE UINT32_MAX

enum { RANGE_CLASS_WORDS = 4 };

struct range_tag {
    uint32_t size, previous, next;
};

struct ranges {
    uint8_t *memory;
    uint8_t *tags; /* a granule's lies `tag_stride` bytes after that of the one before */
    uint32_t granule_size, tag_stride;
    uint32_t count, top;
    uint32_t dumped; /* core files hold the granules below this */
    struct range_marks {
        uint64_t starts;     /* of each run, used or free, and `top` */
        uint64_t free_edges; /* the first and last granule of each free run */
    } *marks;
    uint64_t classes_in_use[RANGE_CLASS_WORDS];
    uint32_t lists[64 * RANGE_CLASS_WORDS];
};

/* `memory` is whole megabytes. If it is not writable, the tags get memory of their own. False if
 * memory ran out; it needs ranges_deinit either way. */
bool ranges_init(struct ranges *ranges, void *memory, size_t size, uint32_t granule_size,
                 bool is_writable);
void ranges_deinit(struct ranges *ranges);

/* NULL if there is no room. `alignment` is a power of two, up to a page. */
void *ranges_take(struct ranges *ranges, size_t size, size_t alignment);

/* 0 unless a run that is in use starts there. */
size_t ranges_size(const struct ranges *ranges, const void *start);

/* The start of the run in use that holds the address, or NULL. Slow far into a long run. */
void *ranges_around(const struct ranges *ranges, const void *address);

/* Starts to load what ranges_give_back needs for a short run in writable memory. */
void ranges_prefetch(const struct ranges *ranges, const void *start);

/* Long free stretches go back to the system. */
void ranges_give_back(struct ranges *ranges, void *start);

#endif
