/* The calling thread's phases as text. Signal-safe. */
#ifndef REPLAY_PHASES_H
#define REPLAY_PHASES_H

#include <framewright/crash.h>

#include "base/writer.h"

/* "compiling f > pre: ", from the phase inside `outside` on. It is empty if there is none. */
void phases_write(struct writer *out, const fw_phase *outside);

#endif
