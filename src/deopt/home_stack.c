#include "deopt/home_stack.h"

#include "base/kernel.h"
#include "base/memory.h"

enum {
    /* Constructors run from the dynamic linker's entry point, whose sp is up to this far above that
     * of the program's. libc's own frames are larger, so no fiber's stack can end so close. */
    ENTRY_POINT_DISTANCE = 32,
    MAX_STACK_SIZE = 1 << 30,
};

/* A guard or a gap lies below each thread's stack. Returns the first page in [start, end) that
 * cannot be read, or `end`. */
static uint64_t find_gap(uint64_t start, uint64_t end)
{
    if (end - start > MAX_STACK_SIZE)
        return start;
    for (uint64_t page = page_start(start); page < end; page += MIN_PAGE_SIZE) {
        if (!kernel_page_is_readable(page))
            return page;
    }
    return end;
}

bool home_stack_reaches(struct home_stack *stack, uint64_t address)
{
    if (address > stack->root)
        return !stack->is_outermost && find_gap(stack->root, address) == address;
    if (address <= stack->floor)
        return false;
    uint64_t gap = find_gap(address, stack->low);
    if (gap != stack->low) {
        stack->floor = gap;
        return false;
    }
    stack->low = page_start(address);
    return true;
}

bool home_stack_ends_at(struct home_stack *stack, uint64_t sp, bool is_outermost)
{
    if (sp > stack->root)
        return is_outermost && home_stack_reaches(stack, sp);
    return stack->root - sp <= (is_outermost && stack->is_outermost ? ENTRY_POINT_DISTANCE : 0);
}
