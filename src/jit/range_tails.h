/* Works around GCC bug 119151, which libgcc has from 13.1 to 13.3, and in 14.1 and 14.2.
 *
 * Those versions keep the registered ranges in a B-tree, and file each range under its start. A
 * separator stays in the tree after the range that began there is gone. If a new range straddles
 * such a separator, the lookups of all addresses past it go to the wrong leaf and fail.
 *
 * So the lost part, the tail, is registered a second time, under its first address. That happens
 * only where a lookup has failed, so no version is asked for. All of it needs the lock. */
#ifndef JIT_RANGE_TAILS_H
#define JIT_RANGE_TAILS_H

#include "jit/batch.h"
#include "jit/unwinder.h"

/* After the run has been registered as one section. False if memory ran out. */
bool range_tail_add_if_lost(const fw_jit *jit, const struct unwinder *unwinder, struct run run);

/* After the run has been deregistered. Until then libgcc could take the run for its tail. */
void range_tail_remove(const struct unwinder *unwinder, struct run run);

#endif
