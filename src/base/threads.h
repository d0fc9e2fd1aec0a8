/* Keeps a program's signals from a thread of our own, or from a stretch of work. */
#ifndef BASE_THREADS_H
#define BASE_THREADS_H

#include <pthread.h>
#include <signal.h>

/* All that libc lets the calling thread block. Returns the mask that it had. */
static inline sigset_t thread_block_signals(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

/* As pthread_create. The thread has all signals blocked. */
static inline int thread_start_masked(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t before = thread_block_signals();
    int result = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

#endif
