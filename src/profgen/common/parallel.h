/* Work for several threads. */
#ifndef PROFGEN_COMMON_PARALLEL_H
#define PROFGEN_COMMON_PARALLEL_H

#include <stddef.h>

enum { MAX_THREADS = 64 };

/* Calls `work` once for each index below `count`, and returns when all are done. The caller is one
 * of the threads, so the work gets done even if no other can start. */
void parallel_for(size_t threads, size_t count, void (*work)(void *context, size_t index),
                  void *context);

#endif
