/* The allocations and reservations in a space's range of code. The first two need the lock. */
#ifndef JIT_MEMORY_H
#define JIT_MEMORY_H

#include "jit/jit.h"

/* Puts fresh pages of code in place of all that has been used. */
void memory_wipe(fw_jit *jit);

/* Maps the allocations as executable anew, so that perf looks their names up for this process. */
void memory_show_to_perf(const fw_jit *jit);

/* Whether fw_jit_write is the only way to change the code at `address`. It takes the lock. */
bool memory_is_allocation(fw_jit *jit, const void *address);

#endif
