#include "preload/signal_stack.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/kernel.h"
#include "preload/agent.h"
#include "sample/signal.h"

enum { HANDLER_SIZE = 512 }; /* what a sample needs beside the kernel's frame */

static SIGNAL_SAFE_TLS struct {
    struct signal_stack *own;
    stack_t refused; /* the program's, if it is too small for us; its size is 0 otherwise */
} self;

static atomic_bool has_tight_stack;

static stack_t own_stack(void)
{
    return signal_stack_extent(self.own);
}

static bool is_own(const stack_t *stack)
{
    return self.own && stack->ss_sp == own_stack().ss_sp;
}

void signal_stack_enter(struct signal_stack *stack)
{
    self.own = stack;
    /* A sanitizer's runtime may have come first. */
    if (stack && (signal_stack_current().ss_flags & SS_DISABLE))
        KERNEL(SYS_sigaltstack, (stack_t[]){own_stack()}, NULL);
}

void signal_stack_leave(void)
{
    if (!self.own || !signal_stack_withdraw(self.own))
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
        struct kernel_action action = signal_action(number);
        if (!(action.flags & SA_ONSTACK) || (action.mask & SAMPLE_SIGNAL_BIT))
            continue;
        action.mask |= SAMPLE_SIGNAL_BIT;
        signal_set_action(number, &action);
    }
}

static long set_program_stack(const stack_t *wanted)
{
    const size_t kernel_minimum = 2048;
    bool is_disabled = wanted->ss_flags & SS_DISABLE;
    size_t needed = agent_is_catching() ? ROOMY_SIGNAL_STACK_SIZE
                                        : (size_t)sysconf(_SC_MINSIGSTKSZ) + HANDLER_SIZE;
    bool is_refused = !is_disabled && wanted->ss_size >= kernel_minimum && wanted->ss_size < needed;
    if (!is_disabled && !is_refused && wanted->ss_size < ROOMY_SIGNAL_STACK_SIZE)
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

bool signal_stack_shields_handlers(void)
{
    return atomic_load(&has_tight_stack);
}
