/* Samples each thread, or keeps it ready for a crash, from its first instruction to its exit. */
#ifndef PRELOAD_THREADS_H
#define PRELOAD_THREADS_H

/* Each attaches the calling thread, which is the process's only one. */
void threads_begin(void);
void threads_after_fork(void);

#endif
