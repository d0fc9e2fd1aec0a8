/* This process's sampler: the signal handler, and what it writes to. */
#ifndef SAMPLE_SAMPLER_H
#define SAMPLE_SAMPLER_H

#include "sample/threads.h"

/* Begins a stream in `ring`, which lasts until sampler_close. No thread is sampled yet. False if
 * memory ran out, or the signal's handler could not be installed. */
bool sampler_open(const struct ring *ring, struct clock_settings settings);

/* Detaches every thread. When it returns no handler is using the ring. */
void sampler_detach_all(void);

/* The ring is no longer used. Threads must have been detached. */
void sampler_close(void);

/* In the child of a fork, which has inherited no clock and only one thread. With `goes_on` it is
 * described as a new process, and otherwise the sampler is closed. */
void sampler_after_fork(bool goes_on);

/* Starts sampling a thread of this process. NULL if that fails, which the stream then notes. */
struct sampled_thread *sampler_attach(uint32_t tid, bool expects_perf);

/* For the calling thread, or one that has ended. */
void sampler_detach(struct sampled_thread *thread);

/* As clocks_caused_sigio, for the calling thread. Signal-safe. */
bool sampler_caused_sigio(const siginfo_t *info, bool has_handler);

/* This process's command, as a record has it. */
struct bytes sampler_command(void);

/* The agent defines this, so that a program's labels reach `record` from any copy of the core. */
FW_API __attribute__((weak)) void fw_agent_label_thread(const char *label);

#endif
