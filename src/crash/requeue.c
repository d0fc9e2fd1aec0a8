#include "crash/requeue.h"

#include <errno.h>

#include "arch/native.h"
#include "base/signal_stack.h"
#include "crash/incident.h"

enum { NEEDED_ROOM = 32 << 10, RED_ZONE = 256, STACK_ALIGNMENT = 16 };

static SIGNAL_SAFE_TLS stack_t withdrawn;

/* qemu takes a queued fault for one of its own, and aborts. It is known by lacking this call, which
 * a kernel refuses for its size. */
static bool can_queue_faults(void)
{
    return KERNEL(SYS_set_robust_list, NULL, 0) != -ENOSYS;
}

void requeue_signal(const siginfo_t *info)
{
    int number = info->si_signo;
    signals_mask(SIG_BLOCK, SIGNAL_BIT(number));
    if (!can_queue_faults() ||
        KERNEL(SYS_rt_tgsigqueueinfo, kernel_pid(), kernel_tid(), number, info) != 0)
        KERNEL(SYS_tgkill, kernel_pid(), kernel_tid(), number);
}

/* The kernel refuses this while the thread is on that stack. */
static UNSANITIZED void disable(void *stack)
{
    ((stack_t *)stack)->ss_flags = SS_DISABLE;
    KERNEL(SYS_sigaltstack, stack, NULL);
}

bool requeue_on_thread_stack(const siginfo_t *info, ucontext_t *context)
{
    uint64_t sp = context_sp(context);
    if (!stack_holds(context->uc_stack, (uintptr_t)context) || stack_holds(context->uc_stack, sp) ||
        (*signals_of(&context->uc_sigmask) & SIGNAL_BIT(info->si_signo)) || !can_queue_faults() ||
        !kernel_bytes_are_readable((struct bytes){pointer_at(sp - NEEDED_ROOM), NEEDED_ROOM}))
        return false;
    signals_mask(SIG_SETMASK, UINT64_MAX);
    withdrawn = context->uc_stack;
    withdrawn.ss_flags &= ~SS_ONSTACK;
    native_call_on_stack(&context->uc_stack, disable,
                         pointer_at((sp - RED_ZONE) / STACK_ALIGNMENT * STACK_ALIGNMENT));
    requeue_signal(info);
    return true;
}

void requeue_arrive(ucontext_t *context)
{
    if (withdrawn.ss_size == 0)
        return;
    context->uc_stack = withdrawn;
    withdrawn.ss_size = 0;
    KERNEL(SYS_sigaltstack, &context->uc_stack, NULL);
}
