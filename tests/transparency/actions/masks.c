/* Blocking, sending and awaiting signals. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "actions.h"

sigset_t set_of(uint64_t signals)
{
    sigset_t set;
    sigemptyset(&set);
    if (signals == ALL_SIGNALS)
        sigfillset(&set);
    else
        memcpy(&set, &signals, sizeof signals);
    return set;
}

/* These include the two signals that libc keeps for itself. */
unsigned long long bits_of(const sigset_t *set)
{
    uint64_t bits;
    memcpy(&bits, set, sizeof bits);
    return bits;
}

unsigned long long current_mask(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return bits_of(&mask);
}

sigset_t block_everything(void)
{
    sigset_t all = set_of(ALL_SIGNALS);
    sigset_t before;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

void change_mask(int how, uint64_t signals, bool by_pthread)
{
    sigset_t set = set_of(signals);
    sigset_t before;
    int result = by_pthread ? pthread_sigmask(how, &set, &before) : sigprocmask(how, &set, &before);
    say("result %d; the mask was %llx and is %llx", result, bits_of(&before), current_mask());
}

void show_mask(void)
{
    sigset_t pending;
    sigpending(&pending);
    /* The kernel discards it or not by the mask of the moment, which libc changes around a spawn.
     */
    sigdelset(&pending, SIGCHLD);
    say("mask %llx, pending %llx", current_mask(), bits_of(&pending));
}

static int send_by(int signal, enum sender sender)
{
    switch (sender) {
    case BY_RAISE:
        return raise(signal);
    case BY_KILL:
        return kill(getpid(), signal);
    case BY_SIGQUEUE:
        return sigqueue(getpid(), signal, (union sigval){.sival_int = 1000 + signal});
    default:
        return pthread_kill(pthread_self(), signal);
    }
}

void send_signal(int signal, enum sender sender, bool may_die)
{
    struct sigaction action;
    sigaction(signal, NULL, &action);
    if (may_die || action.sa_handler != SIG_DFL || signal == SIGURG)
        say("sent with result %d", send_by(signal, sender));
}

void await_signal(int signal, enum sender sender)
{
    sigset_t set = set_of(BIT(signal));
    sigset_t before;
    int taken = 0;
    pthread_sigmask(SIG_BLOCK, &set, &before);
    send_by(signal, sender);
    burn(300);
    show_mask();
    int result = sigwait(&set, &taken);
    say("sigwait gave %d and signal %d", result, taken);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void drain_signals(void)
{
    sigset_t all = set_of(ALL_SIGNALS);
    sigdelset(&all, SIGCHLD); /* see show_mask */
    siginfo_t info;
    for (int i = 0; i < 64 && sigtimedwait(&all, &info, &(struct timespec){0, 200000}) > 0; i++)
        say("took signal %d with code %d", info.si_signo, info.si_code);
    say("then errno %d", errno);
}

void suspend_for(int signal, uint64_t mask)
{
    if (!has_handler(signal))
        return;
    sigset_t set = set_of(BIT(signal));
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &set, &before);
    raise(signal);
    sigset_t during = set_of(mask);
    sigdelset(&during, signal);
    int result = sigsuspend(&during);
    say("sigsuspend gave %d and left the mask %llx", result, current_mask());
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
