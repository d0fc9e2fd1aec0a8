/* The functions and inlined calls of one compilation unit, by address. libdw's own search reads
 * the whole unit for each address; this reads it once. */
#ifndef SYMBOLS_SCOPES_H
#define SYMBOLS_SCOPES_H

#include <elfutils/libdw.h>

#include "symbols/range_map.h"

enum { MAX_DIE_DEPTH = 1024 };

struct scope {
    Dwarf_Die die;
    uint32_t inlined_into; /* a scope before this one, or NO_INDEX */
    uint32_t description;  /* for the owner's use; starts as NO_INDEX */
};

struct scopes {
    VECTOR(struct scope) list;
    struct range_map map; /* to the innermost */
    bool is_partial;      /* the unit is corrupt, or nested beyond the limit */
};

/* Both return false if memory ran out. Code below `lowest` is what the linker has dropped. */
bool scopes_read(struct scopes *scopes, Dwarf_Die *unit, uint64_t lowest);
bool die_add_ranges(Dwarf_Die *die, uint64_t lowest, struct range_map *map, uint32_t value);

void scopes_deinit(struct scopes *scopes);

#endif
