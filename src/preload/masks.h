/* The signal mask as the program sees it. Signal-safe.
 *
 * The kernel kills for a fault whose signal is blocked, without running a handler. So in two common
 * cases `catch` *hides* such signals: they are not really blocked, and our handler acts as if they
 * were. One is a thread that blocks all signals, and the other the handler of SIGSEGV. */
#ifndef PRELOAD_MASKS_H
#define PRELOAD_MASKS_H

#include <ucontext.h>

#include "base/signals.h"

/* It takes part in hiding, so our handler must get it. Nothing sends it. */
#define MARKER_SIGNAL SIGNAL_BIT(SIGSTKFLT)

/* The program's view of a real mask. */
uint64_t masks_seen(uint64_t real);

/* The mask under which a signal has arrived, as the program sees it. */
uint64_t masks_at_arrival(int number, const ucontext_t *context);

/* The real mask for a handler of that signal, which is to see `wanted`. */
uint64_t masks_for_handler(int number, uint64_t wanted);

/* For the first thread, whose mask comes from another program. */
void masks_begin(void);

/* For a program that changes masks by raw system calls, as Go does. */
void masks_stop_hiding(void);

/* Around the start of another program, which inherits the real mask. */
uint64_t masks_expose(void);
void masks_restore(uint64_t real);

#endif
