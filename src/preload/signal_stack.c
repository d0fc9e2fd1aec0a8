#include "preload/signal_stack.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/kernel.h"
#include "base/memory.h"
#include "preload/agent.h"
#include "sample/signal.h"

enum {
    /* The program's own SA_ONSTACK handlers run on it too. Only the pages in use take memory. */
    STACK_SIZE = 256 << 10,
    GUARD_SIZE = 64 << 10, /* the largest page */
    HANDLER_SIZE = 512,    /* what a sample needs beside the kernel's frame */
    ROOMY_SIZE = 64 << 10,
    SPARE_COUNT = 16,
};

static SIGNAL_SAFE_TLS struct {
    struct signal_stack *own;
    stack_t refused; /* the program's, if it is too small for a sample; its size is 0 otherwise */
} self;

static _Atomic(struct signal_stack *) spares[SPARE_COUNT];
static atomic_bool has_tight_stack;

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

static stack_t own_stack(void)
{
    return (stack_t){.ss_sp = (char *)self.own + GUARD_SIZE, .ss_size = STACK_SIZE};
}

static bool is_own(const stack_t *stack)
{
    return self.own && stack->ss_sp == own_stack().ss_sp;
}

void signal_stack_enter(struct signal_stack *stack)
{
    self.own = stack;
    stack_t current;
    stack_t own = own_stack();
    /* A sanitizer's runtime may have come first. */
    if (stack && KERNEL(SYS_sigaltstack, NULL, &current) == 0 && (current.ss_flags & SS_DISABLE))
        KERNEL(SYS_sigaltstack, &own, NULL);
}

void signal_stack_leave(void)
{
    stack_t current;
    if (!self.own || KERNEL(SYS_sigaltstack, NULL, &current) != 0 ||
        (is_own(&current) &&
         KERNEL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0))
        return;
    struct signal_stack *stack = self.own;
    self.own = NULL;
    signal_stack_destroy(stack);
}

/* A sample inside a handler would put a second frame on a stack that was sized for one. From the
 * first such stack on, handlers that use alternate stacks hold samples off. */
static void shield_handlers(void)
{
    if (atomic_exchange(&has_tight_stack, true))
        return;
    for (int number = 1; number < NSIG; number++) {
        struct kernel_action action;
        if (KERNEL(SYS_rt_sigaction, number, NULL, &action, KERNEL_SIGSET_SIZE) != 0 ||
            !(action.flags & SA_ONSTACK) || (action.mask & SAMPLE_SIGNAL_BIT))
            continue;
        action.mask |= SAMPLE_SIGNAL_BIT;
        KERNEL(SYS_rt_sigaction, number, &action, NULL, KERNEL_SIGSET_SIZE);
    }
}

static long set_program_stack(const stack_t *wanted)
{
    const size_t kernel_minimum = 2048;
    bool is_disabled = wanted->ss_flags & SS_DISABLE;
    bool is_refused = !is_disabled && wanted->ss_size >= kernel_minimum &&
                      wanted->ss_size < (size_t)sysconf(_SC_MINSIGSTKSZ) + HANDLER_SIZE;
    if (!is_disabled && !is_refused && wanted->ss_size < ROOMY_SIZE)
        shield_handlers();
    stack_t own = own_stack();
    long result = KERNEL(SYS_sigaltstack, is_disabled || is_refused ? &own : wanted, NULL);
    if (result == 0)
        self.refused = is_refused ? *wanted : (stack_t){0};
    return result;
}

INTERPOSER int sigaltstack(const stack_t *restrict ss, stack_t *restrict oss)
{
    stack_t before = {0};
    long result = KERNEL(SYS_sigaltstack, self.own ? NULL : ss, &before);
    if (is_own(&before) && self.refused.ss_size > 0)
        before = (stack_t){self.refused.ss_sp, before.ss_flags, self.refused.ss_size};
    else if (is_own(&before))
        before = (stack_t){.ss_flags = SS_DISABLE};
    if (self.own && ss)
        result = set_program_stack(ss);
    if (result != 0) {
        errno = (int)-result;
        return -1;
    }
    if (oss)
        *oss = before;
    return 0;
}

/* libc refuses to change our signal's bit, though it passes it on. */
static void set_sample_bit(sigset_t *set, bool value)
{
    uint64_t *word = (uint64_t *)set;
    *word = value ? *word | SAMPLE_SIGNAL_BIT : *word & ~SAMPLE_SIGNAL_BIT;
}

INTERPOSER int sigaction(int sig, const struct sigaction *restrict act,
                         struct sigaction *restrict oact)
{
    bool shields = atomic_load(&has_tight_stack);
    struct sigaction shielded;
    if (shields && act && (act->sa_flags & SA_ONSTACK)) {
        shielded = *act;
        set_sample_bit(&shielded.sa_mask, true);
        act = &shielded;
    }
    int result = NEXT(sigaction)(sig, act, oact);
    if (shields && oact && result == 0)
        set_sample_bit(&oact->sa_mask, false);
    return result;
}
