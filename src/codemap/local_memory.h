/* Reads this process's memory at addresses that may be wild, without a fault. Signal-safe.
 *
 * A walk reads its window directly: the pages of a live stack that it has stepped through. About
 * any other page it asks the kernel first, even one of the thread's own stack, which the program
 * may have protected. Where another thread may unmap the page after that answer, it has the kernel
 * copy the bytes instead. */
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
    uint64_t top; /* of the thread's known stack if the window lies in that, and else 0 */
    uint64_t pages[PROBED_PAGE_COUNT]; /* others; 0 in a free slot */
    unsigned next_page;
    bool is_live;          /* the walk has not strayed from its stack, which nobody unmaps */
    bool may_read_process; /* by copy_by_process_read */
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
    *memory = (struct local_memory){.low = page,
                                    .high = page + MIN_PAGE_SIZE,
                                    .top = own_sp >= low && own_sp < high ? high : 0,
                                    .is_live = true};
}

static inline bool local_memory_has(const struct local_memory *memory, uint64_t address,
                                    size_t size)
{
    return address >= memory->low && address < memory->high && size <= memory->high - address;
}

/* Moves the window so that it holds [low, high), which is at most a page long, and is part of a
 * frame on a live stack. False if that cannot be read. */
bool local_memory_cover(struct local_memory *memory, uint64_t low, uint64_t high);

/* The same for a place that may be wild. False also if it is not on this thread's own stack. */
bool local_memory_cover_own(struct local_memory *memory, uint64_t low, uint64_t high);

/* The same for a place in a sound frame above the window, without a system call. False, with
 * nothing changed, unless both are in the known part of this thread's stack. */
static inline bool local_memory_rise(struct local_memory *memory, uint64_t low, uint64_t high)
{
    if (low < memory->low || low >= high || high > memory->top)
        return false;
    if (page_start(low) > memory->high)
        memory->low = page_start(low);
    memory->high = MAX(memory->high, page_round_up(high));
    return true;
}

/* `size` is at most a page. */
bool local_memory_is_readable(struct local_memory *memory, uint64_t address, size_t size);

/* Each is the `read` of a struct memory whose context is a struct local_memory. The first is for
 * memory that nobody unmaps meanwhile. The second takes several system calls for any other. */
bool local_memory_read(void *context, uint64_t address, void *buffer, size_t size);
bool local_memory_copy(void *context, uint64_t address, void *buffer, size_t size);

/* A word that is known to be readable. */
static inline UNSANITIZED uint64_t local_word(uint64_t address)
{
    typedef uintptr_t __attribute__((aligned(1), may_alias)) word;
    return *(const word *)(uintptr_t)address;
}

#endif
