/* What a profile calls the calling thread. Signal-safe. */
#ifndef SAMPLE_LABEL_H
#define SAMPLE_LABEL_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_THREAD_NAME = 64 };

/* The version changes whenever the label does. */
void thread_label_set(const char *label);
uint32_t thread_label_version(void);

/* False if the thread has no label. */
bool thread_label_get(char name[MAX_THREAD_NAME]);

#endif
