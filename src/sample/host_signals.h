/* Fits the sampler's signals to a program that profiles itself. Without the agent, nothing tells us
 * of that program's handlers and alternate stacks, so these functions look. */
#ifndef SAMPLE_HOST_SIGNALS_H
#define SAMPLE_HOST_SIGNALS_H

#include <stdbool.h>

/* Before sampling starts. With `uses_perf`, SIGIO gets a handler unless the program has set an
 * action for it; see clocks_caused_sigio. */
void host_signals_take(bool uses_perf);

/* Now and then while it goes on. */
void host_signals_follow(void);

/* After it has stopped. */
void host_signals_release(void);

#endif
