#include "sample/signal.h"

#include <stdatomic.h>
#include <ucontext.h>

#include "arch/native.h"
#include "base/kernel.h"
#include "base/memory.h"

static _Atomic(signal_handler *) own_handler;
static _Atomic(signal_handler *) libc_handler;
static _Atomic(signal_handler *) other_sampler; /* the agent's, or another copy of this library's */

static atomic_bool uses_alternate_stacks, was_ignored;

enum { MAX_PENDING = 1 << 16 };

/* libc's handler blocks nothing; a sampler's blocks all. */
static bool is_of_sampler(const struct kernel_action *action)
{
    return action->mask & SAMPLE_SIGNAL_BIT;
}

static bool set_own_action(void)
{
    unsigned long stack = atomic_load(&uses_alternate_stacks) ? SA_ONSTACK : 0;
    struct kernel_action action = {atomic_load(&own_handler),
                                   SA_SIGINFO | SA_RESTART | KERNEL_SA_RESTORER | stack,
                                   native_signal_return, UINT64_MAX};
    return signal_set_action(SAMPLE_SIGNAL, &action);
}

static bool take_over_from(const struct kernel_action *previous)
{
    atomic_store(&was_ignored, (uintptr_t)previous->handler == (uintptr_t)SIG_IGN);
    if (previous->flags & SA_SIGINFO)
        atomic_store(is_of_sampler(previous) ? &other_sampler : &libc_handler, previous->handler);
    if (is_of_sampler(previous) && (previous->flags & SA_ONSTACK))
        atomic_store(&uses_alternate_stacks, true);
    return set_own_action();
}

void sample_signal_use_alternate_stacks(void)
{
    atomic_store(&uses_alternate_stacks, true);
    if (atomic_load(&own_handler) && signal_action(SAMPLE_SIGNAL).handler == own_handler)
        set_own_action();
}

bool sample_signal_uses_alternate_stacks(void)
{
    return atomic_load(&uses_alternate_stacks);
}

bool sample_signal_install(signal_handler *handler)
{
    if (atomic_load(&own_handler)) {
        sample_signal_restore();
        return true;
    }
    atomic_store(&own_handler, handler);
    struct kernel_action previous = signal_action(SAMPLE_SIGNAL);
    if (take_over_from(&previous))
        return true;
    atomic_store(&own_handler, NULL);
    return false;
}

void sample_signal_restore(void)
{
    struct kernel_action previous = signal_action(SAMPLE_SIGNAL);
    if (atomic_load(&own_handler) && !is_of_sampler(&previous))
        take_over_from(&previous);
}

void sample_signal_pass_on(siginfo_t *info, void *context)
{
    bool is_cancellation = info->si_code == SI_TKILL;
    signal_handler *next = is_cancellation ? atomic_load(&libc_handler) : NULL;
    if (next) /* it may never return, and expects the thread's own mask */
        signals_mask(SIG_SETMASK, *signals_of(&((ucontext_t *)context)->uc_sigmask));
    else
        next = atomic_load_explicit(&other_sampler, memory_order_relaxed);
    if (next)
        next(SAMPLE_SIGNAL, info, context);
}

void sample_signal_before_exec(void)
{
    if (atomic_load(&was_ignored))
        signal_set_action(SAMPLE_SIGNAL,
                          &(struct kernel_action){.handler = pointer_at((uintptr_t)SIG_IGN)});
    for (unsigned i = 0; i < MAX_PENDING && signals_discard(SAMPLE_SIGNAL_BIT); i++) {
    }
}

void sample_signal_after_exec(void)
{
    if (atomic_load(&was_ignored))
        set_own_action();
}
