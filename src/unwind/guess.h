/* Leaves a frame that no table describes. */
#ifndef UNWIND_GUESS_H
#define UNWIND_GUESS_H

#include "unwind/walk.h"

/* Finds the caller of `walk->frame` from its instructions or its frame record, and accepts it only
 * at a place that a call returns to. Returns FW_END_NONE, or why there is no caller. */
fw_walk_end guess_caller(struct walk *walk, struct frame *caller);

/* The same, only by reading the instructions. */
bool guess_caller_by_code(struct walk *walk, struct frame *caller);

#endif
