/* The making and the end of a unit. */
#ifndef DEOPT_UNIT_H
#define DEOPT_UNIT_H

#include "deopt/runtime.h"

/* NULL if memory ran out. */
fw_unit *unit_create(fw_deopt *deopt, void *context);

/* Once its code is published: takes the states, and hands the unit to the stubs and its runtime.
 * It is held until it is finished, as a constructor's exit may invalidate it. Nothing fails after
 * this. */
fw_status unit_take_states(fw_unit *unit, const fw_states *states, const fw_function *functions,
                           size_t count, fw_error *error);

/* Hands the unit to the caller, or after a failure destroys it. */
fw_status unit_finish(fw_unit *unit, fw_status status, fw_unit **finished);

/* Destroys each, and tells the client. Without the lock. */
void units_release(struct list *units);

#endif
