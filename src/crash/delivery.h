/* The handlers: who gets a fatal signal, in what order, and how the process dies. Signal-safe. */
#ifndef CRASH_DELIVERY_H
#define CRASH_DELIVERY_H

#include "base/signals.h"

signal_handler deliver_fatal_signal, deliver_report_signal;

/* For exit, _exit and exec: reports the signal whose handler the calling thread is in, if any. */
void delivery_report_exit(bool threads_go_on);

/* For the agent, which keeps faults unblocked and passes on what the program asked for. */
void delivery_note_mask(int how, uint64_t set);

#endif
