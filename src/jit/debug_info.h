/* Writes the descriptions of functions as DWARF 4. */
#ifndef JIT_DEBUG_INFO_H
#define JIT_DEBUG_INFO_H

#include "jit/batch.h"

struct debug_sections {
    struct writer abbrev, info, line, ranges;
};

/* Appends one unit for those of the functions that have a source, if any has. They are sorted by
 * address. If memory runs out, one of the writers has failed. */
void debug_write_unit(struct debug_sections *out, const function_pointer *functions, size_t count);

#endif
