#include "preload/signals.h"

#include <stdlib.h>
#include <unistd.h>

#include "crash/actions.h"
#include "crash/delivery.h"
#include "crash/incident.h"
#include "preload/agent.h"
#include "preload/signal_stack.h"
#include "sample/signal.h"

static uint32_t own_pid;

void signals_adopt_process(void)
{
    own_pid = kernel_pid();
}

/* A child of vfork shares our memory, but not our handlers. */
static bool is_virtual(int number)
{
    return agent_is_catching() && actions_is_taken(number) && kernel_pid() == own_pid;
}

void signals_before_exec(void)
{
    if (!agent_is_catching())
        return;
    delivery_report_exit(true);
    actions_expose_ignored(true);
}

int signals_after_exec(int result)
{
    if (agent_is_catching())
        actions_expose_ignored(false);
    return result;
}

static void exchange_virtually(int number, const struct sigaction *action, struct sigaction *before)
{
    actions_retake(number, 0); /* a sanitizer's library goes straight to libc */
    struct program_action old = actions_get(number, 0);
    if (action)
        actions_replace(number, program_action_of(action));
    if (before) {
        *before = (struct sigaction){.sa_sigaction = old.handler, .sa_flags = old.flags};
        *signals_of(&before->sa_mask) = old.mask;
    }
}

/* libc refuses to change the sample signal's bit, though it passes it on. */
INTERPOSER int sigaction(int sig, const struct sigaction *restrict act,
                         struct sigaction *restrict oact)
{
    if (is_virtual(sig)) {
        exchange_virtually(sig, act, oact);
        return 0;
    }
    bool shields = signal_stack_shields_handlers();
    struct sigaction changed;
    if (act) {
        changed = *act;
        *signals_of(&changed.sa_mask) |=
            shields && (act->sa_flags & SA_ONSTACK) ? SAMPLE_SIGNAL_BIT : 0;
        *signals_of(&changed.sa_mask) &= agent_is_catching() ? ~FAULT_SIGNALS : UINT64_MAX;
    }
    int result = NEXT(sigaction)(sig, act ? &changed : NULL, oact);
    if (shields && oact && result == 0)
        *signals_of(&oact->sa_mask) &= ~SAMPLE_SIGNAL_BIT;
    return result;
}

static sighandler_t set_virtually(int number, sighandler_t handler, unsigned flags)
{
    struct sigaction before;
    exchange_virtually(number, &(struct sigaction){.sa_handler = handler, .sa_flags = (int)flags},
                       &before);
    return before.sa_handler;
}

INTERPOSER sighandler_t signal(int sig, sighandler_t handler)
{
    return is_virtual(sig) ? set_virtually(sig, handler, SA_RESTART) : NEXT(signal)(sig, handler);
}

INTERPOSER sighandler_t sysv_signal(int sig, sighandler_t handler)
{
    return is_virtual(sig) ? set_virtually(sig, handler, SA_RESETHAND | SA_NODEFER)
                           : NEXT(sysv_signal)(sig, handler);
}

/* What `signal` means in strict ISO C. */
INTERPOSER sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
    return sysv_signal(sig, handler);
}

static const sigset_t *without_faults(int how, const sigset_t *set, sigset_t *copy)
{
    if (!set || !agent_is_catching())
        return set;
    delivery_note_mask(how, *signals_of(set));
    *copy = *set;
    *signals_of(copy) &= how == SIG_UNBLOCK ? UINT64_MAX : ~FAULT_SIGNALS;
    return copy;
}

INTERPOSER int sigprocmask(int how, const sigset_t *restrict set, sigset_t *restrict oset)
{
    sigset_t copy;
    return NEXT(sigprocmask)(how, without_faults(how, set, &copy), oset);
}

INTERPOSER int pthread_sigmask(int how, const sigset_t *restrict newmask,
                               sigset_t *restrict oldmask)
{
    sigset_t copy;
    return NEXT(pthread_sigmask)(how, without_faults(how, newmask, &copy), oldmask);
}

INTERPOSER void _exit(int status)
{
    delivery_report_exit(false);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

INTERPOSER void _Exit(int status)
{
    _exit(status);
}
