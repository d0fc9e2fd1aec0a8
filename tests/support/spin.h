/* Uses a known amount of CPU time, for the programs that tests profile. */
#ifndef SUPPORT_SPIN_H
#define SUPPORT_SPIN_H

#include <time.h>

static inline double thread_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) void spin(double milliseconds)
{
    for (double end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;) {
        for (volatile int i = 0; i < 100000; i = i + 1) {
        }
    }
}

/* Defines `void *name(void *)`, which spins in a frame of its own. */
#define SPINNER(name, milliseconds)                                                                \
    static __attribute__((noinline, used)) void *name(void *unused)                                \
    {                                                                                              \
        __asm__ volatile("# " #name); /* or the compiler merges equal ones */                      \
        spin(milliseconds);                                                                        \
        return unused;                                                                             \
    }

#endif
