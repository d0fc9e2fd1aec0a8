/* From a state to the interpreter's frames. */
#ifndef DEOPT_REBUILD_H
#define DEOPT_REBUILD_H

#include "deopt/storage.h"

/* Where a state's values are. A slot that is not in [sp, sp + size) is refused. */
struct source {
    struct machine *machine;
    uint64_t sp, size;
};

/* Fills the exit's unit, number, reason and count, counts it, and puts it among the events. */
void exit_begin(fw_exit *exit, fw_unit *unit, size_t number, unsigned reason, const char *name);

/* Makes a running block with a copy of `exit`, and frames. All values are copied before any
 * callback runs. After a failure nothing is left of it. */
fw_status rebuild(fw_deopt_thread *thread, const struct state_head *state, struct source source,
                  const fw_exit *exit, struct rebuilt **rebuilt, fw_error *error);

#endif
