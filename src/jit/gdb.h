/* Keeps gdb's view of a jit's functions up to date. All of it needs the lock. */
#ifndef JIT_GDB_H
#define JIT_GDB_H

#include "jit/batch.h"

fw_status gdb_add(fw_jit *jit, fw_code *batch, fw_error *error);

/* If memory has run out, gdb loses sight of the batch's neighbours until they next change. */
void gdb_remove(fw_jit *jit, const fw_code *batch);

/* For a jit of which gdb has seen nothing. */
fw_status gdb_add_all(fw_jit *jit, fw_error *error);
void gdb_remove_all(fw_jit *jit);

#endif
