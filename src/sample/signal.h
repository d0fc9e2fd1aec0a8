/* The sampler's signal. Signal-safe.
 *
 * It is the first real-time signal, which libc reserves: glibc for cancellation, musl for timer
 * threads. Neither lets a program block, await or handle it, so no thread can hide from the sampler
 * and none sees its signal. The price is that libc's functions refuse it to us too. */
#ifndef SAMPLE_SIGNAL_H
#define SAMPLE_SIGNAL_H

#include "base/signals.h"

enum { SAMPLE_SIGNAL = 32 };

#define SAMPLE_SIGNAL_BIT SIGNAL_BIT(SAMPLE_SIGNAL)

/* Installs `handler` for good: a signal may still be queued when sampling stops. It runs with every
 * signal blocked. Not signal-safe. */
bool sample_signal_install(signal_handler *handler);

/* From now on the handler runs on the alternate stack of each thread that has one. */
void sample_signal_use_alternate_stacks(void);
bool sample_signal_uses_alternate_stacks(void);

/* glibc installs its own handler at the first pthread_cancel. This puts ours back in front. */
void sample_signal_restore(void);

/* Gives the handlers that were there before ours their turn. */
void sample_signal_pass_on(siginfo_t *info, void *context);

/* An exec keeps pending signals, and resets handlers. The first drops the signals, and ignores the
 * signal again if the process began that way. The second is for an exec that has failed. */
void sample_signal_before_exec(void);
void sample_signal_after_exec(void);

#endif
