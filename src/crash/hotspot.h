/* HotSpot writes its crash log only for a signal that no earlier handler takes, and it counts any
 * handler that returns as having taken it. Signal-safe. */
#ifndef CRASH_HOTSPOT_H
#define CRASH_HOTSPOT_H

#include "base/signals.h"

/* If `handler` is HotSpot's, makes it stop passing signals on, and returns true. */
bool hotspot_stop_chaining(signal_handler *handler);

#endif
