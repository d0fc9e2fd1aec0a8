/* The addresses that an entry covers. */
#ifndef PROFGEN_DWARF_RANGES_H
#define PROFGEN_DWARF_RANGES_H

#include "profgen/dwarf/die.h"

struct address_range {
    uint64_t start, end;
};

typedef VECTOR(struct address_range) address_ranges;

/* Replaces the contents of `ranges`. Some may be empty, or belong to code that the linker has
 * dropped. False if the list is corrupt. */
bool die_ranges(const struct die *die, address_ranges *ranges);

#endif
