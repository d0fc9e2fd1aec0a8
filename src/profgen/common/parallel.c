#include "profgen/common/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/compiler.h"

struct job {
    void (*work)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *take_part(void *argument)
{
    struct job *job = argument;
    for (size_t index; (index = job->next++) < job->count;)
        job->work(job->context, index);
    return NULL;
}

void parallel_for(size_t threads, size_t count, void (*work)(void *context, size_t index),
                  void *context)
{
    struct job job = {work, context, count, 0};
    pthread_t others[MAX_THREADS];
    size_t started = 0;
    size_t wanted = MIN(threads, count);
    while (started + 1 < MIN(wanted, MAX_THREADS) &&
           pthread_create(&others[started], NULL, take_part, &job) == 0)
        started++;
    take_part(&job);
    while (started > 0)
        pthread_join(others[--started], NULL);
}
