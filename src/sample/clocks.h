/* What signals one thread as it uses CPU time. Signal-safe, except clocks_choose.
 *
 * The perf task clock is exact at any rate, but without privileges it is silent while the thread is
 * in the kernel. A slow CPU timer beside it samples that time. Where perf is not allowed the timer
 * does both jobs. Neither can fire while the thread sleeps, so no call is ever interrupted. */
#ifndef SAMPLE_CLOCKS_H
#define SAMPLE_CLOCKS_H

#include <framewright/profile.h>
#include <signal.h>

struct clock_settings {
    uint64_t period;
    uint32_t signal_limit; /* of one perf event */
    bool wants_perf;
    bool is_in_agent;
};

struct thread_clocks {
    void *perf_page; /* NULL if there is no perf event; this mapping alone keeps it alive */
    int perf_fd;     /* closed, but its signals carry the number */
    int timer;
    uint32_t tid;
    uint32_t quiet_ticks;     /* the timer's, in user code, since perf last signalled */
    uint64_t last_perf_time;  /* of its last signal */
    uint64_t system_time_due; /* the thread's system time that samples have covered */
};

/* What a signal is worth. */
struct tick {
    uint64_t weight; /* 0 if no sample is due */
    bool in_kernel;
};

/* Checks a frequency, where 0 means the default, and that the clock is allowed here. */
fw_status clocks_choose(unsigned frequency, fw_clock clock, uint64_t *period, fw_error *error);

struct clock_settings clock_settings_of(uint64_t period, fw_clock clock, bool is_in_agent);

/* Opens a perf task clock on the calling thread that never fires: a descriptor, or -errno. While it
 * is open, no sampled thread waits for the kernel to switch perf on. */
int clocks_open_idle_perf(void);

/* Returns 0 or a negated errno value. With `is_new_thread` the first period is a random part of a
 * whole one, so that threads shorter than a period are sampled in proportion. */
int clocks_create(struct thread_clocks *clocks, const struct clock_settings *settings, uint32_t tid,
                  bool is_new_thread);

/* Must follow a successful clocks_create, with the same `is_new_thread`. */
void clocks_start(const struct thread_clocks *clocks, const struct clock_settings *settings,
                  bool is_new_thread);
void clocks_stop(struct thread_clocks *clocks);

/* Judges a signal on the clocks' own thread, and keeps them going. */
struct tick clocks_tick(struct thread_clocks *clocks, const struct clock_settings *settings,
                        const siginfo_t *info, const void *ucontext, uint64_t now);

#endif
