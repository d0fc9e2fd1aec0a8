#include "base/signal_stack.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "base/kernel.h"

enum {
    /* The program's own SA_ONSTACK handlers run on it too. Only the pages in use take memory. */
    STACK_SIZE = 256 << 10,
    GUARD_SIZE = 64 << 10, /* the largest page */
    SPARE_COUNT = 16,
};

static _Atomic(struct signal_stack *) spares[SPARE_COUNT];

struct signal_stack *signal_stack_create(void)
{
    for (unsigned i = 0; i < SPARE_COUNT; i++) {
        struct signal_stack *spare = atomic_exchange(&spares[i], NULL);
        if (spare)
            return spare;
    }
    void *pages = kernel_map(GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
    if (pages)
        KERNEL(SYS_mprotect, pages, GUARD_SIZE, PROT_NONE);
    return pages;
}

void signal_stack_destroy(struct signal_stack *stack)
{
    for (unsigned i = 0; i < SPARE_COUNT; i++) {
        struct signal_stack *none = NULL;
        if (atomic_compare_exchange_strong(&spares[i], &none, stack))
            return;
    }
    kernel_unmap(stack, GUARD_SIZE + STACK_SIZE);
}

void *signal_stack_top(struct signal_stack *stack)
{
    return (char *)stack + GUARD_SIZE + STACK_SIZE;
}

stack_t signal_stack_extent(struct signal_stack *stack)
{
    return (stack_t){.ss_sp = (char *)stack + GUARD_SIZE, .ss_size = STACK_SIZE};
}

stack_t signal_stack_current(void)
{
    stack_t current = {.ss_flags = SS_DISABLE};
    sigaltstack(NULL, &current);
    return current;
}

bool signal_stack_withdraw(struct signal_stack *stack)
{
    return signal_stack_current().ss_sp != signal_stack_extent(stack).ss_sp ||
           sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0;
}
