/* The line table of one unit of DWARF 4. */
#ifndef JIT_DEBUG_LINES_H
#define JIT_DEBUG_LINES_H

#include "base/interner.h"
#include "jit/batch.h"

struct line_table {
    struct interner files;
    struct writer program;
};

void line_table_init(struct line_table *table);

/* The number of a file that the description names, or 0 for none. */
uint32_t line_table_file(struct line_table *table, const struct description *description,
                         uint32_t file);

void line_table_add(struct line_table *table, const struct generated_function *function);

/* Appends the table to .debug_line, and frees it. */
void line_table_finish(struct line_table *table, struct writer *out);

#endif
