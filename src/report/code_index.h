/* Which generated code lay at an address of a process at a time. */
#ifndef REPORT_CODE_INDEX_H
#define REPORT_CODE_INDEX_H

#include "base/vector.h"
#include "capture/record.h"

/* All zeroes is an empty one. */
struct code_index {
    VECTOR(struct code_entry) entries;
};

struct code_entry {
    struct code_record code;
    uint64_t order; /* in the stream */
    /* Of its subtree: the highest (process, end), the bounds of the times, and the highest order.
     */
    uint64_t last_process, reach, earliest, latest, last_order;
};

/* False if memory ran out. The name is not copied. */
bool code_index_add(struct code_index *index, const struct code_record *code);

/* Must come after the last addition and before the first search. */
void code_index_finish(struct code_index *index);

/* The last code that was put there up to `time`; failing that the first after it, since a JIT may
 * write its map late. NULL if there is none. */
const struct code_record *code_index_find(const struct code_index *index, uint64_t process,
                                          uint64_t address, uint64_t time);

#endif
