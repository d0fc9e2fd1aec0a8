/* Puts the descriptions and images of generated code together from their pieces. */
#ifndef REPORT_GENERATED_H
#define REPORT_GENERATED_H

#include "report/profile.h"

/* All zeroes is an empty one. */
struct generated_index {
    VECTOR(struct generated_record) pieces;
    struct interner ids, descriptions; /* an id is a process and a serial */
    VECTOR(uint32_t) numbers, firsts;  /* for each of those, its index in the profile's code */
};

/* These fill `profile->code`, and are false if memory ran out. The second follows the last record.
 */
bool generated_index_add(struct generated_index *index, struct profile *profile,
                         const struct generated_record *record);
bool generated_index_finish(struct generated_index *index, struct profile *profile);

/* NO_INDEX if it is lost. */
uint32_t generated_index_find(const struct generated_index *index, uint64_t process,
                              uint64_t serial);

void generated_index_deinit(struct generated_index *index);

#endif
