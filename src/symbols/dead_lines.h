/* A linker leaves the lines of a function that it has dropped in the table, at address 0. libdw
 * sorts all of a unit's rows by address, so those of a large function would mingle with the rows of
 * the first live code. They are moved out of the way before libdw reads them. */
#ifndef SYMBOLS_DEAD_LINES_H
#define SYMBOLS_DEAD_LINES_H

#include <stddef.h>
#include <stdint.h>

struct code_extent {
    uint64_t start, end;
};

/* In the line table at `offset` in .debug_line, moves each sequence that starts below the code to
 * the code's end. Of a corrupt table it changes only what it can read. */
void dead_lines_move(uint8_t *section, size_t size, uint64_t offset, struct code_extent code);

#endif
