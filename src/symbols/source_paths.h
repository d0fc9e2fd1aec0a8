/* The paths of source files, with the folder of the compilation before those that are relative. */
#ifndef SYMBOLS_SOURCE_PATHS_H
#define SYMBOLS_SOURCE_PATHS_H

#include <elfutils/libdw.h>

#include "base/interner.h"

/* All zeroes is an empty one. */
struct source_paths {
    struct interner names; /* libdw's pointers */
    VECTOR(const char *) paths;
    struct arena arena;
};

/* `name` is libdw's, from the line table of `unit`. NULL if memory ran out. */
const char *source_paths_get(struct source_paths *paths, Dwarf_Die *unit, const char *name);

void source_paths_deinit(struct source_paths *paths);

#endif
