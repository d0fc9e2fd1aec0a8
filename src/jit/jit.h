/* The handle behind <framewright/jit.h>: what only the writer of a space knows.
 *
 * One lock serves all of them, because gdb's list and perf's files belong to the process. The
 * dynamic linker is never called with it held: a constructor may be waiting for it. */
#ifndef JIT_JIT_H
#define JIT_JIT_H

#include <framewright/jit.h>

#include "base/vector.h"
#include "base/writer.h"
#include "jit/ranges.h"
#include "jit/space.h"

enum { CODE_GRANULE = 32, HEAP_GRANULE = 16 };

struct extent {
    uint64_t start, size;
};

struct fw_jit {
    fw_jit *next;
    struct space *space;
    struct space_layout layout;
    struct ranges code, heap;
    VECTOR(struct extent) reservations; /* by address */
    unsigned tools;
    uint64_t next_serial, serials_left;
    struct extent written;                 /* the allocation that was written last */
    struct writer batch;                   /* one that is being put together */
    struct writer scratch;                 /* for any step of that */
    VECTOR(struct member) members;         /* its functions */
    VECTOR(struct gdb_group *) gdb_groups; /* by address */
};

void jit_lock(void);
void jit_unlock(void);

/* With the lock: the first of this copy's. */
fw_jit *jit_first(void);

/* Takes the lock. */
unsigned jit_tools(const fw_jit *jit);

static inline bool jit_owns(const fw_jit *jit, uint64_t address)
{
    return address - jit->space->code_start < jit->space->code_size;
}

#endif
