/* What a profile calls the calling thread. Signal-safe. */
#ifndef SAMPLE_LABEL_H
#define SAMPLE_LABEL_H

#include <stdint.h>

enum { MAX_THREAD_NAME = 64 };

/* The version changes whenever the label does. */
void thread_label_set(const char *label);
uint32_t thread_label_version(void);

/* The label, or else the thread's name in the kernel. */
void thread_name(char name[MAX_THREAD_NAME]);

#endif
