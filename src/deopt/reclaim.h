/* The end of invalid units.
 *
 * Each invalidation begins an epoch. A thread's stack is scanned once it stands still, which tells
 * the invalid units that it holds. A unit is released once every thread has been scanned in its
 * epoch or later, and nobody holds it. */
#ifndef DEOPT_RECLAIM_H
#define DEOPT_RECLAIM_H

#include "deopt/runtime.h"

/* With the lock. The first does nothing unless the thread, which is parked, needs a scan. */
void reclaim_scan(fw_deopt_thread *thread);
void reclaim_replace_holds(fw_deopt_thread *thread, hold_vector holds);
void reclaim_ask_threads(fw_deopt *deopt, bool asks_holders);
void reclaim_and_unlock(fw_deopt *deopt);

/* The calling thread is about to leave the activation with that CFA. */
void reclaim_note_leaving(fw_deopt_thread *thread, const fw_unit *unit, uint64_t cfa);

#endif
