/* Applies a row to a frame's registers, to get its caller's. */
#ifndef UNWIND_APPLY_H
#define UNWIND_APPLY_H

#include "unwind/walk.h"

/* Applies `row` to `walk->frame`. `section` holds the row's expressions, and may be NULL if it has
 * none. A register that cannot be recovered is left unknown; only the CFA and the return address
 * must be. Returns FW_END_NONE, or why there is no caller. */
fw_walk_end row_apply(struct walk *walk, const struct cfi_section *section, const struct row *row,
                      fw_registers *caller);

/* The address at which `row` has a register of the caller's saved, or 0. */
uint64_t row_find_slot(struct walk *walk, const struct cfi_section *section, const struct row *row,
                       unsigned column);

#endif
