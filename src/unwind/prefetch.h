/* For a walk that comes long after the last, as a sampler's does. Signal-safe.
 *
 * By then the program has pushed the rules out of the processor's caches, and the walk would wait
 * for memory at each frame in turn. Asking for the rule of every word on the stack, whatever it is,
 * makes those waits overlap. */
#ifndef UNWIND_PREFETCH_H
#define UNWIND_PREFETCH_H

#include <stdint.h>

/* For a context that the kernel made. Returns an address for `trace.live_address`, or 0 if the
 * context is not on the part of this thread's stack that walks have seen. */
uint64_t prefetch_rules(const void *ucontext);

#endif
