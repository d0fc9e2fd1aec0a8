/* Finds the frame pointer of a thread that has not been stopped. /proc does not have it, and a walk
 * needs it at the first function that has one, unless a callee has saved it on the stack. */
#ifndef INSPECT_FRAME_POINTER_H
#define INSPECT_FRAME_POINTER_H

#include "inspect/subject.h"

/* Each adds the frame pointer to the registers and returns true, or leaves them alone. */

/* From the size of the frame, if the function's instructions fix that. */
bool frame_pointer_derive(const struct subject *subject, fw_registers *registers);

/* From the only frame record on the stack that can be the function's. The unused part of a frame
 * may hold stale records, so this is the weaker evidence. */
bool frame_pointer_search(const struct subject *subject, fw_registers *registers);

#endif
