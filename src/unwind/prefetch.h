/* For a walk that comes long after the last, as a sampler's does. Signal-safe.
 *
 * By then the program has pushed the rules out of the processor's caches, and the walk would wait
 * for memory at each frame in turn. Asking for the rule of every word on the stack, whatever it is,
 * makes those waits overlap. */
#ifndef UNWIND_PREFETCH_H
#define UNWIND_PREFETCH_H

#include <stdint.h>

enum { PREFETCHED_STACK_SIZE = 8 << 10 };

/* For a context that the kernel made. Returns an address for `trace.live_address`, or 0 if the
 * context is not on the part of this thread's stack that walks have seen. */
uint64_t prefetch_stack(const void *ucontext);

/* Asks for the rules of the words from `start`, which the walk has read, to the end of its page,
 * and returns that end. The next page may be a guard: programs protect parts of their own stacks.
 */
uint64_t prefetch_page(uint64_t start);

#endif
