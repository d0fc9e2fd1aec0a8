/* The handlers: who gets a fatal signal, in what order, and how the process dies. Signal-safe. */
#ifndef CRASH_DELIVERY_H
#define CRASH_DELIVERY_H

#include "base/signals.h"

signal_handler deliver_fatal_signal, deliver_report_signal;

/* For exit: reports the signal whose handler the calling thread is in, if any. */
void delivery_report_exit(void);

#endif
