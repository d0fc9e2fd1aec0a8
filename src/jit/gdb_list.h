/* The list of symbol files that gdb's JIT interface reads. All of it needs the lock. */
#ifndef JIT_GDB_LIST_H
#define JIT_GDB_LIST_H

#include "base/reader.h"

/* As gdb defines it. All zeroes is one that is not listed. */
struct jit_code_entry {
    struct jit_code_entry *next, *previous;
    const uint8_t *file;
    uint64_t size;
};

/* The file must last until it is removed. */
void gdb_list_add(struct jit_code_entry *entry, struct bytes file);
void gdb_list_remove(struct jit_code_entry *entry);

/* For after a removal. gdb leaves its breakpoints in removed code until a file is next added, and
 * would then put the old bytes back into whatever code lies there. */
void gdb_list_lift_breakpoints(void);

#endif
