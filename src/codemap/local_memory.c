#include "codemap/local_memory.h"

#include <elf.h>

#include "arch/native.h"
#include "base/guarded_copy.h"
#include "base/kernel.h"

enum {
    /* Further below the known stack than this, an address belongs to some other stack. */
    MAX_STACK_GROWTH = 64 << 20,
    MAX_PROBES_AT_ONCE = 64,
};

SIGNAL_SAFE_TLS struct thread_stack thread_stack;

static WARM_DATA _Atomic uintptr_t initial_thread_pointer;

static bool has_process_id(void)
{
    return kernel_tid() == kernel_pid();
}

/* After a fork the one thread has the process's id, whichever stack it is on. */
__attribute__((constructor)) static void remember_initial_thread(void)
{
    if (has_process_id())
        atomic_store(&initial_thread_pointer, (uintptr_t)native_thread_pointer());
}

/* The kernel puts AT_RANDOM's bytes above the initial thread's frames. glibc and musl put every
 * other thread's control block above its frames, in the same mapping. */
static uint64_t stack_top(void)
{
    uint64_t initial = atomic_load(&initial_thread_pointer);
    bool is_initial = initial ? initial == native_thread_pointer() : has_process_id();
    return is_initial ? auxiliary_value(AT_RANDOM) : native_thread_pointer();
}

/* Extends the known stack down towards `page`, for as long as the pages can be read. Returns its
 * top if it then holds that page, and else 0. */
static uint64_t thread_stack_above(uint64_t page)
{
    if (atomic_load(&thread_stack.high) == 0) {
        uintptr_t top_page = (uintptr_t)page_start(stack_top());
        atomic_store(&thread_stack.low, top_page);
        atomic_store(&thread_stack.high, top_page + MIN_PAGE_SIZE);
    }
    uintptr_t low = atomic_load(&thread_stack.low);
    for (unsigned i = 0; i < MAX_PROBES_AT_ONCE && page < low && low - page <= MAX_STACK_GROWTH &&
                         !atomic_load(&thread_stack.is_whole);
         i++) {
        if (kernel_page_is_readable(low - MIN_PAGE_SIZE)) {
            low -= MIN_PAGE_SIZE;
            atomic_store(&thread_stack.low, low);
        } else {
            atomic_store(&thread_stack.is_whole, true);
        }
    }
    uint64_t high = atomic_load(&thread_stack.high);
    return page >= low && page < high ? high : 0;
}

static bool page_is_readable(struct local_memory *memory, uint64_t page)
{
    if (page >= memory->low && page < memory->high)
        return true;
    for (unsigned i = 0; i < PROBED_PAGE_COUNT; i++) {
        if (memory->pages[i] == page)
            return page != 0;
    }
    if (!kernel_page_is_readable(page))
        return false;
    memory->pages[memory->next_page++ % PROBED_PAGE_COUNT] = page;
    return true;
}

bool local_memory_is_readable(struct local_memory *memory, uint64_t address, size_t size)
{
    uint64_t last = address + size - 1;
    return last >= address && page_is_readable(memory, page_start(address)) &&
           page_is_readable(memory, page_start(last));
}

bool local_memory_cover(struct local_memory *memory, uint64_t low, uint64_t high)
{
    /* Even in the known stack the kernel is asked: runtimes protect the pages below their sp. */
    if (!local_memory_is_readable(memory, low, (size_t)(high - low)))
        return false;
    low = page_start(low);
    high = page_round_up(high);
    bool touches = low <= memory->high && high >= memory->low;
    memory->low = touches ? MIN(low, memory->low) : low;
    memory->high = touches ? MAX(high, memory->high) : high;
    /* From the window's start, so that the next walk from there finds itself in the known stack. */
    memory->top = thread_stack_above(memory->low);
    return true;
}

bool local_memory_cover_own(struct local_memory *memory, uint64_t low, uint64_t high)
{
    return high <= thread_stack_above(page_start(low)) && local_memory_cover(memory, low, high);
}

UNSANITIZED bool local_memory_read(void *context, uint64_t address, void *buffer, size_t size)
{
    if (!local_memory_has(context, address, size) &&
        !local_memory_is_readable(context, address, size))
        return false;
    /* Not memcpy, which sanitizers intercept. */
    typedef uintptr_t __attribute__((aligned(1), may_alias)) word;
    const volatile uint8_t *from = pointer_at(address);
    uint8_t *to = buffer;
    size_t done = 0;
    for (; size - done >= sizeof(word); done += sizeof(word))
        *(word *)(to + done) = *(const volatile word *)(from + done);
    for (; done < size; done++)
        to[done] = from[done];
    return true;
}

static bool stays_mapped(const struct local_memory *memory, uint64_t address)
{
    return (address >= memory->low && address < memory->high) ||
           (address >= atomic_load(&thread_stack.low) && address < atomic_load(&thread_stack.high));
}

bool local_memory_copy(void *context, uint64_t address, void *buffer, size_t size)
{
    struct local_memory *memory = context;
    uint64_t last = address + size - 1;
    if (stays_mapped(memory, address) && stays_mapped(memory, last))
        return local_memory_read(memory, address, buffer, size);
    if (last < address || last != (uintptr_t)last)
        return false;
    enum copy_result result =
        memory->may_read_process ? copy_by_process_read(address, buffer, size) : COPY_UNAVAILABLE;
    if (result == COPY_UNAVAILABLE)
        result = copy_by_signal_mask(address, buffer, size);
    if (result == COPY_UNAVAILABLE)
        return local_memory_read(memory, address, buffer, size);
    return result == COPY_DONE;
}
