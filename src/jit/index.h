/* Changes the lists by which codemap/generated.h finds functions. All of it needs the lock. */
#ifndef JIT_INDEX_H
#define JIT_INDEX_H

#include "jit/batch.h"

/* Adds all of a batch that lies in the heap, or nothing. */
fw_status index_add(fw_jit *jit, const fw_code *batch, fw_error *error);
void index_remove(fw_jit *jit, const fw_code *batch);

/* The first function that has a byte or padding in [start, end), or NULL. */
const struct generated_function *index_find(const fw_jit *jit, uint64_t start, uint64_t end);

/* Calls `visit`, which may retire it, for each batch that has a function, until that fails. */
typedef fw_status batch_visitor(fw_jit *jit, fw_code *batch, void *context);
fw_status index_visit(fw_jit *jit, batch_visitor *visit, void *context);

/* The error for a heap without room. */
fw_status index_fail_full(fw_error *error);

#endif
