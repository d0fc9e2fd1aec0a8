/* A space's .eh_frame_hdr, which unwinders search without a lock while it changes.
 *
 * It has an entry for each granule of code. A free entry holds an address in its granule and an
 * empty FDE. A run of functions takes the entries of the granules that it touches, and each then
 * holds a function's start and FDE. It leaves those that it shares to a neighbour that has them,
 * and its last to one that may come. So nothing moves: whatever else changes, the entries before a
 * function's stay below its start, and those after stay at or beyond its end. */
#ifndef JIT_SEARCH_TABLE_H
#define JIT_SEARCH_TABLE_H

#include "jit/batch.h"

struct search_table;

size_t search_table_size(size_t capacity);

/* Its memory is zeroes. */
void search_table_init(struct search_table *table, uint64_t code_start);

/* Gives the memory of a table with no functions back. */
void search_table_empty(struct search_table *table);

/* False if the run lies elsewhere, or has more functions than entries. `taken_end` is the end of a
 * run that is to be added before it, or 0. */
bool search_table_has_room(const fw_jit *jit, struct run run, uint64_t taken_end);

/* False, likewise, if it is not added. */
bool search_table_add(const fw_jit *jit, struct run run);
void search_table_remove(const fw_jit *jit, struct run run);

#endif
