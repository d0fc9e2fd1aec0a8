/* Makes and reuses spaces. Each is one reservation, so its parts are within 2 GB of each other. */
#ifndef JIT_SPACE_H
#define JIT_SPACE_H

#include <framewright/status.h>

#include "codemap/space.h"

enum { MAX_CAPACITY = 1 << 30, DEFAULT_CAPACITY = 256 << 20 };

/* Offsets in the reservation, whose first pages belong to the stub library. */
struct space_layout {
    size_t space, pages, chunk_pages, heap, search_table, code, size;
    uint32_t max_chunks;
};

struct space_layout space_layout_for(size_t capacity);

/* Gives an empty space of the registry, whose code can be read and executed. */
fw_status space_take(const struct space_layout *layout, struct space **space, fw_error *error);

/* Leaves an empty space to whichever copy of the core next wants one of its size. */
void space_give_back(struct space *space);

/* Maps fresh pages for code, whatever is there. */
bool space_map_code(void *start, size_t size, int protection);

static inline void *space_part(const struct space *space, size_t offset)
{
    return pointer_at(space->start + offset);
}

#endif
