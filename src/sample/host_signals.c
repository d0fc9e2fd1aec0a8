#include "sample/host_signals.h"

#include "base/signal_stack.h"
#include "sample/sampler.h"
#include "sample/signal.h"

static bool has_sigio_handler(signal_handler *handler)
{
    struct sigaction present;
    return sigaction(SIGIO, NULL, &present) == 0 && present.sa_sigaction == handler;
}

/* A later handler of the program's may call it, and expects nothing to happen. */
static void guard_sigio(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (sampler_caused_sigio(info, false) || !has_sigio_handler(guard_sigio))
        return;
    signal_set_action(number, &(struct kernel_action){0});
    KERNEL(SYS_tgkill, kernel_pid(), kernel_tid(), number);
}

/* A signal kills a thread whose alternate stack is too small for the kernel's frame, as the
 * traditional 2 KB are, and we cannot see other threads' stacks. But a program that takes signals
 * there in normal running has stacks that are large enough, and like Go may have no room elsewhere.
 */
static bool program_uses_alternate_stacks(void)
{
    const uint64_t not_normal = FATAL_SIGNALS | SAMPLE_SIGNAL_BIT | SIGNAL_BIT(SAMPLE_SIGNAL + 1);
    for (int number = 1; number < NSIG; number++) {
        struct kernel_action action = signal_action(number);
        if (!(not_normal & SIGNAL_BIT(number)) && handler_is_function(action.handler) &&
            (action.flags & SA_ONSTACK))
            return true;
    }
    return false;
}

void host_signals_take(bool uses_perf)
{
    if (signal_stack_current().ss_size >= ROOMY_SIGNAL_STACK_SIZE)
        sample_signal_use_alternate_stacks();
    host_signals_follow();
    struct sigaction guard = {.sa_sigaction = guard_sigio, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&guard.sa_mask);
    if (uses_perf && has_sigio_handler(NULL))
        sigaction(SIGIO, &guard, NULL);
}

void host_signals_follow(void)
{
    if (!sample_signal_uses_alternate_stacks() && program_uses_alternate_stacks())
        sample_signal_use_alternate_stacks();
    sample_signal_restore();
}

void host_signals_release(void)
{
    if (has_sigio_handler(guard_sigio))
        signal(SIGIO, SIG_DFL);
}
