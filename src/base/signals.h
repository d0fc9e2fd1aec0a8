/* Signals as the kernel has them, without libc's reservations. Signal-safe. */
#ifndef BASE_SIGNALS_H
#define BASE_SIGNALS_H

#include <signal.h>

#include "base/kernel.h"

typedef uint64_t __attribute__((may_alias, aligned(sizeof(long)))) signal_set;

#define SIGNAL_BIT(number) ((uint64_t)1 << ((number) - 1))

/* Those that an instruction raises. While one of them is blocked, the kernel kills for it. */
#define FAULT_SIGNALS                                                                              \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define FATAL_SIGNALS (FAULT_SIGNALS | SIGNAL_BIT(SIGABRT))

enum { KERNEL_SA_RESTORER = 0x04000000 };

typedef void signal_handler(int number, siginfo_t *info, void *context);

struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} __attribute__((packed, aligned(sizeof(long))));

struct kernel_sigevent {
    union sigval value;
    int signal, notify, tid;
    char padding[52 - sizeof(union sigval)];
};

/* The part of libc's set that the kernel knows. */
static inline signal_set *signals_of(const sigset_t *set)
{
    return (signal_set *)set;
}

/* Returns the mask that the thread had. */
static inline uint64_t signals_mask(int how, uint64_t set)
{
    uint64_t before = 0;
    KERNEL(SYS_rt_sigprocmask, how, &set, &before, KERNEL_SIGSET_SIZE);
    return before;
}

/* Through libc, because the agent keeps a part of the mask to itself. */
static inline void signals_unblock_faults(void)
{
    sigset_t faults = {0};
    *signals_of(&faults) = FAULT_SIGNALS;
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
}

/* Drops one pending signal of the set, which is blocked. False if there is none. */
static inline bool signals_discard(uint64_t set)
{
    return KERNEL(SYS_rt_sigtimedwait, &set, NULL, &(struct kernel_interval){0},
                  KERNEL_SIGSET_SIZE) > 0;
}

static inline struct kernel_action signal_action(int number)
{
    struct kernel_action action = {0};
    KERNEL(SYS_rt_sigaction, number, NULL, &action, KERNEL_SIGSET_SIZE);
    return action;
}

static inline bool signal_set_action(int number, const struct kernel_action *action)
{
    return KERNEL(SYS_rt_sigaction, number, action, NULL, KERNEL_SIGSET_SIZE) == 0;
}

static inline bool handler_is_function(signal_handler *handler)
{
    return (uintptr_t)handler != (uintptr_t)SIG_DFL && (uintptr_t)handler != (uintptr_t)SIG_IGN;
}

#endif
