/* Samples each thread, and keeps it ready for a crash, from its first instruction to its exit. */
#ifndef PRELOAD_THREADS_H
#define PRELOAD_THREADS_H

#include <stddef.h>
#include <stdint.h>

/* Each attaches the calling thread, which is the process's only one. */
void threads_begin(void);
void threads_after_fork(void);

/* As the `next_thread` of a struct catcher. */
uint32_t threads_next(size_t *cursor);

#endif
