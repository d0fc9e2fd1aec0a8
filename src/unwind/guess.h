/* Leaves a frame that no table describes. */
#ifndef UNWIND_GUESS_H
#define UNWIND_GUESS_H

#include "unwind/walk.h"

/* Finds the caller of `walk->frame` from its instructions or its frame record, and accepts it only
 * at a place that a call returns to. Returns FW_END_NONE, or why there is no caller. */
fw_walk_end guess_caller(struct walk *walk, struct frame *caller);

/* For a frame that has a table: the same, only by reading the instructions. The result is
 * FW_END_NO_TABLE if they give less than that trust, and FW_END_BAD_RETURN for no caller. */
fw_walk_end guess_caller_by_code(struct walk *walk, struct frame *caller, enum code_trust least);

/* Whether a call returns to that frame. */
bool guess_is_credible(struct walk *walk, const struct frame *caller);

/* The reading of `walk->frame` that a step tries first, where the architecture has a link register.
 * It is CODE_UNREAD if that is a table. */
struct code_reading guess_first_reading(struct walk *walk, struct row *row);

/* An interpreter may push a return address and jump, as HotSpot's does. A frame in foreign code
 * whose pc follows no call is believed if its frame records lead to a pc that does. */
bool guess_return_was_pushed(struct walk *walk, const fw_registers *registers);

#endif
