/* Leaves a frame that no table describes. */
#ifndef UNWIND_GUESS_H
#define UNWIND_GUESS_H

#include "unwind/walk.h"

/* Finds the caller of `walk->frame` from its instructions or its frame record, and accepts it only
 * at a place that a call returns to. Returns FW_END_NONE, or why there is no caller. */
fw_walk_end guess_caller(struct walk *walk, struct frame *caller);

/* The same, only by reading the instructions. */
bool guess_caller_by_code(struct walk *walk, struct frame *caller);

/* An interpreter may push a return address and jump, as HotSpot's does. A frame in foreign code
 * whose pc follows no call is believed if its frame records lead to a pc that does. */
bool guess_return_was_pushed(struct walk *walk, const fw_registers *registers);

#endif
