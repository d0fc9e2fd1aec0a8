#include "crash/requeue.h"

/* qemu takes a queued fault for one of its own, and aborts. */
void requeue_signal(const siginfo_t *info)
{
    int number = info->si_signo;
    signals_mask(SIG_BLOCK, SIGNAL_BIT(number));
    if (kernel_is_emulated() ||
        KERNEL(SYS_rt_tgsigqueueinfo, kernel_pid(), kernel_tid(), number, info) != 0)
        KERNEL(SYS_tgkill, kernel_pid(), kernel_tid(), number);
}

/* The kernel keeps the sender only if the process is named by the calling thread's id. */
void requeue_as_sent(const siginfo_t *info)
{
    if (info->si_code == SI_TKILL || info->si_code > 0 ||
        KERNEL(SYS_rt_sigqueueinfo, kernel_tid(), info->si_signo, info) != 0)
        requeue_signal(info);
}

void requeue_blocked(const siginfo_t *info, ucontext_t *context)
{
    *signals_of(&context->uc_sigmask) |= SIGNAL_BIT(info->si_signo);
    signals_mask(SIG_BLOCK, SIGNAL_BIT(info->si_signo));
    requeue_as_sent(info);
}
