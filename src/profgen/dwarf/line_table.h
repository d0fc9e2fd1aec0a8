/* A unit's line numbers and discriminators. A profile has no use for files or columns. */
#ifndef PROFGEN_DWARF_LINE_TABLE_H
#define PROFGEN_DWARF_LINE_TABLE_H

#include "profgen/dwarf/unit.h"

struct line_row {
    uint32_t offset; /* from the start of its sequence */
    uint32_t line, discriminator;
};

struct line_sequence {
    uint64_t start, end;
    size_t first_row, row_count;
};

/* All zeroes is an empty one. */
struct line_table {
    VECTOR(struct line_row) rows;
    VECTOR(struct line_sequence) sequences; /* by their start, and then as in the table */
};

/* Leaves out the sequences that start below `lowest`, whose code the linker has dropped. False if
 * the table is corrupt; it then has those before the fault. */
bool line_table_read(struct line_table *table, const struct unit *unit, uint64_t lowest);
void line_table_deinit(struct line_table *table);

/* For lookups at rising addresses. Where the linker has folded equal functions, several sequences
 * have one start, and the cursor takes the first or the last. */
struct line_cursor {
    const struct line_table *table;
    bool takes_last;
    const struct line_sequence *sequence;
    const struct line_row *row;
};

/* Line 0 if no sequence covers the address. */
struct line_row line_cursor_seek(struct line_cursor *cursor, uint64_t address);

#endif
