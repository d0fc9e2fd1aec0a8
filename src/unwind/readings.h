/* What has been read from this process's code for 32-bit ARM. A cursor needs whole rows, and to
 * read one takes a hundred times as long as a table does. Signal-safe, and lock-free. */
#ifndef UNWIND_READINGS_H
#define UNWIND_READINGS_H

#include "unwind/walk.h"

/* As the architecture's row_from_code, for the walk's frame. */
struct code_reading reading_of_frame(struct walk *walk, enum code_trust least, struct row *row);

#endif
