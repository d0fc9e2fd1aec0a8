/* The functions that DWARF places in a binary's code. A function is known by its name alone, so
 * static ones that share a name are one. Once they are read, any thread may look them up. */
#ifndef PROFGEN_BINARY_FUNCTIONS_H
#define PROFGEN_BINARY_FUNCTIONS_H

#include "profgen/binary/code.h"
#include "profgen/common/names.h"
#include "profgen/dwarf/dwarf.h"

/* Adjacent code of one function. */
struct part {
    place start, end;
    name_id function;
    uint32_t next;   /* the function's next part, or NO_INDEX */
    uint16_t copies; /* how many units claim it, as those of an inline function may */
    bool is_folded;  /* with another function of its unit, and it has the last one's entry */
    uint32_t unit;   /* where its entry is */
    size_t entry;
};

struct function {
    uint32_t first_part; /* or NO_INDEX, if another function has all its code */
    uint32_t range_count;
};

struct functions {
    VECTOR(struct part) parts;       /* by their start */
    VECTOR(struct function) by_name; /* their names are the first of all */
};

void functions_read(struct functions *functions, const struct dwarf *dwarf, const struct code *code,
                    struct names *names, const struct profgen_options *options);
void functions_deinit(struct functions *functions);

/* NULL if there is none. */
const struct part *functions_part_at(const struct functions *functions, place at);

/* NO_INDEX if there is none. */
static inline name_id functions_name_at(const struct functions *functions, place at)
{
    const struct part *part = functions_part_at(functions, at);
    return part ? part->function : NO_INDEX;
}

#endif
