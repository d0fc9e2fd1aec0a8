/* This process's sampler: the signal handler, and what it writes to. */
#ifndef SAMPLE_SAMPLER_H
#define SAMPLE_SAMPLER_H

#include "capture/ring.h"
#include "sample/threads.h"

/* Begins a stream in `ring`, with the ring's settings. No thread is sampled yet. Returns 0 or a
 * negated errno value. */
int sampler_open(struct ring *ring, bool is_in_agent);

/* Detaches every thread. When it returns no handler is using the ring. */
void sampler_detach_all(void);

/* The ring is no longer used. Threads must have been detached. */
void sampler_close(void);

/* In the child of a fork, which has inherited no clock and only one thread. With `goes_on` it is
 * described as a new process, and otherwise the sampler is closed. */
void sampler_after_fork(bool goes_on);

/* Starts sampling a thread of this process. NULL if that fails, which the stream then notes. */
struct sampled_thread *sampler_attach(uint32_t tid, bool is_new_thread);

/* For the calling thread, or one that has ended. */
void sampler_detach(struct sampled_thread *thread);

/* This process's command, as a record has it. */
struct bytes sampler_command(void);

/* The agent defines this, so that a program's labels reach `record` from any copy of the core. */
FW_API __attribute__((weak)) void fw_agent_label_thread(const char *label);

#endif
