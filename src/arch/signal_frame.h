/* The frame that the kernel pushes for a signal handler, on the architecture of the running
 * process. With these a handler can move its frame to another stack and have a second handler run
 * there, just as if the kernel had called that one. Signal-safe.
 *
 * Each architecture's header defines SIGNAL_RED_ZONE, SIGNAL_FRAME_ALIGNMENT,
 * SMALLEST_SIGNAL_STACK (the kernel's minimum for sigaltstack), LIBC_SETS_RESTORER (whether
 * sigaction adds SA_RESTORER) and these:
 *
 *   signal_frame_can_move   whether the kernel called the handler whose CFA is given, and nothing
 *                           else, such as a shadow stack, knows where the frame lies
 *   signal_frame_start      the sp with which the kernel entered the handler
 *   signal_frame_end        for a frame at the top of the alternate stack
 *   signal_frame_rebase     mends the pointers in a copy that lies `distance` bytes away
 *   signal_frame_enter      changes a context so that returning to it begins a handler_call
 *   signal_frame_open_keys  gives the running handler access to pages with any protection key */
#ifndef ARCH_SIGNAL_FRAME_H
#define ARCH_SIGNAL_FRAME_H

#include <signal.h>

#include "arch/native.h"

struct handler_call {
    uintptr_t function;
    uintptr_t arguments[4];
    uintptr_t start, end; /* of the frame */
    uintptr_t restorer;   /* where the handler returns to */
};

#ifdef __x86_64__
#include "arch/x86_64/signal_frame.h"
#elif defined(__aarch64__)
#include "arch/aarch64/signal_frame.h"
#else
#include "arch/arm/signal_frame.h"
#endif

#endif
