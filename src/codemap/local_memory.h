/* Reads this process's memory at addresses that may be wild, without a fault. Signal-safe.
 *
 * The kernel is asked once in a walk about each page, except those of the thread's own stack: that
 * stays mapped from any live frame to its top, so a walk of it makes no system call. The program
 * may have protected a page there, but no table points at that. A guess might. */
#ifndef CODEMAP_LOCAL_MEMORY_H
#define CODEMAP_LOCAL_MEMORY_H

#include <stdatomic.h>

#include "base/compiler.h"
#include "base/memory.h"

enum { PROBED_PAGE_COUNT = 4 };

/* What one walk has found to be readable. */
struct local_memory {
    uint64_t low; /* the window: the stretch of stack in use, [low, high) */
    uint64_t high;
    uint64_t pages[PROBED_PAGE_COUNT]; /* others; 0 in a free slot */
    unsigned next_page;
    bool is_guessing; /* then the window is not trusted */
};

/* The part of this thread's stack that has been seen to be readable. Zero until its first walk. */
struct thread_stack {
    _Atomic uintptr_t low;
    _Atomic uintptr_t high;
    atomic_bool is_whole; /* the page below `low` cannot be read */
};

extern SIGNAL_SAFE_TLS struct thread_stack thread_stack;

/* `own_sp` is an address in one of this thread's live frames. */
static inline void local_memory_init(struct local_memory *memory, uint64_t own_sp)
{
    uint64_t high = atomic_load_explicit(&thread_stack.high, memory_order_acquire);
    uint64_t low = atomic_load_explicit(&thread_stack.low, memory_order_relaxed);
    uint64_t page = page_start(own_sp);
    *memory = (struct local_memory){
        .low = page, .high = own_sp >= low && own_sp < high ? high : page + MIN_PAGE_SIZE};
}

/* Moves the window so that it holds [low, high), which is part of a frame and at most a page long.
 * False if that cannot be read. */
bool local_memory_cover(struct local_memory *memory, uint64_t low, uint64_t high);

/* `size` is at most a page. */
bool local_memory_is_readable(struct local_memory *memory, uint64_t address, size_t size);

/* The `read` of a struct memory whose context is a struct local_memory. */
bool local_memory_read(void *context, uint64_t address, void *buffer, size_t size);

/* A word that is known to be readable. */
static inline UNSANITIZED uint64_t local_word(uint64_t address)
{
    typedef uintptr_t __attribute__((aligned(1), may_alias)) word;
    return *(const word *)(uintptr_t)address;
}

#endif
