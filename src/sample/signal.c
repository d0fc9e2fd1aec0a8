#include "sample/signal.h"

#include <stdatomic.h>
#include <ucontext.h>

#include "arch/native.h"
#include "base/kernel.h"

static _Atomic(signal_handler *) own_handler;
static _Atomic(signal_handler *) libc_handler;
static _Atomic(signal_handler *) other_sampler; /* the agent's, or another copy of this library's */

/* libc's handler blocks nothing; a sampler's blocks all. */
static bool is_of_sampler(const struct kernel_action *action)
{
    return action->mask & SAMPLE_SIGNAL_BIT;
}

static bool take_over_from(const struct kernel_action *previous)
{
    if (previous->flags & SA_SIGINFO)
        atomic_store(is_of_sampler(previous) ? &other_sampler : &libc_handler, previous->handler);
    struct kernel_action action = {atomic_load(&own_handler),
                                   SA_SIGINFO | SA_RESTART | SA_ONSTACK | KERNEL_SA_RESTORER,
                                   native_signal_return, UINT64_MAX};
    return signal_set_action(SAMPLE_SIGNAL, &action);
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

void sample_signal_unblock(void)
{
    signals_mask(SIG_UNBLOCK, SAMPLE_SIGNAL_BIT);
}
