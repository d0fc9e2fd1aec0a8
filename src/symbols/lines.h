/* A unit's line table, with an index that is small enough for the processor's cache. libdw's own
 * search strides over whole rows, and misses it at each. */
#ifndef SYMBOLS_LINES_H
#define SYMBOLS_LINES_H

#include <elfutils/libdw.h>
#include <stdint.h>

#include "base/vector.h"

struct line_mark {
    uint64_t address;
};

struct lines {
    Dwarf_Lines *rows;
    size_t count;
    VECTOR(struct line_mark) marks; /* of every few rows */
};

/* Indexes the `count` rows in `lines->rows`. False if memory ran out. */
bool lines_index(struct lines *lines, size_t count);

/* NULL if no sequence covers the address. */
Dwarf_Line *lines_find(const struct lines *lines, uint64_t address);

#endif
