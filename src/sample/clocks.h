/* What signals one thread as it uses CPU time, as the thread itself sees it. Signal-safe.
 *
 * A perf clock is exact at any rate, but without privileges it is silent while the thread is in the
 * kernel. A slow CPU timer beside it samples that time. Whenever perf's signals stay away, the
 * timer speeds up and does both jobs. Neither can fire while the thread sleeps, so no call is ever
 * interrupted. */
#ifndef SAMPLE_CLOCKS_H
#define SAMPLE_CLOCKS_H

#include <signal.h>

#include "capture/channel.h"

struct clock_settings {
    uint64_t period;
    uint32_t perf_window; /* see sample/perf_clock.h; 0 if there are no perf clocks */
    /* Its supervisor owns the perf clocks. If this is NULL, the watcher does. */
    const struct channel *channel;
};

struct thread_clocks {
    int timer;
    uint32_t tid;
    _Atomic uint32_t perf_signals; /* that have arrived since the perf clock was opened */
    uint32_t quiet_ticks;          /* the timer's, in user code, since perf last signalled */
    bool relies_on_perf;           /* and so the timer is slow */
    bool blocked_sigio;            /* at the last tick */
    uint64_t last_perf_time;       /* of its last signal */
    uint64_t system_time_due;      /* the thread's system time that samples have covered */
};

/* What a signal is worth. */
struct tick {
    uint64_t weight; /* 0 if no sample is due */
    bool in_kernel;
};

/* Returns 0, or a negated errno value if the thread has no timer. It needs clocks_stop either way.
 */
int clocks_create(struct thread_clocks *clocks, uint32_t tid, bool expects_perf);

/* Starts the timer, and asks a supervisor for a perf clock on the calling thread. */
void clocks_start(const struct thread_clocks *clocks, const struct clock_settings *settings);
void clocks_stop(struct thread_clocks *clocks);

/* In the child of a fork, which has inherited no timer. */
void clocks_forget_all(void);

/* Judges a signal on the clocks' own thread, and keeps them going. */
struct tick clocks_tick(struct thread_clocks *clocks, const struct clock_settings *settings,
                        const siginfo_t *info, const void *ucontext, uint64_t now);

/* If the user's queue of signals is full, the kernel sends SIGIO in place of a perf clock's signal.
 * Tells whether a SIGIO on the clocks' own thread is one of those. In doubt it leaves the signal to
 * a program that has a handler for it. */
bool clocks_caused_sigio(const struct thread_clocks *clocks, const siginfo_t *info,
                         bool has_handler);

#endif
