/* Save areas, as the rest of the runtime sees them. These need the lock. */
#ifndef DEOPT_AREA_H
#define DEOPT_AREA_H

#include "deopt/roots.h"

/* Those that run `kernel`, or all if that is NULL. */
void areas_interrupt(fw_deopt *deopt, const fw_unit *kernel);

fw_status areas_add_roots(fw_deopt *deopt, struct roots *roots, fw_error *error);

#endif
