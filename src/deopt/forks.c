#include "deopt/forks.h"

#include "deopt/reclaim.h"
#include "deopt/threads.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list runtimes = {&runtimes, &runtimes};
static bool has_fork_handlers;

static void lock_all(void)
{
    pthread_mutex_lock(&lock);
    LIST_FOR_EACH (fw_deopt, deopt, &runtimes)
        pthread_mutex_lock(&deopt->lock);
}

static void unlock_all(void)
{
    LIST_FOR_EACH (fw_deopt, deopt, &runtimes)
        pthread_mutex_unlock(&deopt->lock);
    pthread_mutex_unlock(&lock);
}

/* Their records are not freed: each thread may have been changing its own. */
static void forget_other_threads(fw_deopt *deopt)
{
    const fw_deopt_thread *own = thread_attached_to(deopt);
    LIST_FOR_EACH (fw_deopt_thread, thread, &deopt->threads) {
        if (thread == own)
            continue;
        list_remove(&thread->link);
        reclaim_replace_holds(thread, (hold_vector){0});
    }
    if (deopt->collecting != own)
        deopt->collecting = NULL;
    deopt->waiting_count = 0;
    deopt->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}

static void start_child(void)
{
    LIST_FOR_EACH (fw_deopt, deopt, &runtimes)
        forget_other_threads(deopt);
    unlock_all();
}

/* The first fw_jit has installed its handlers before these. So a fork takes its lock after those of
 * the runtimes, as an invalidation does. */
static void install_fork_handlers(void)
{
    has_fork_handlers = pthread_atfork(lock_all, unlock_all, start_child) == 0;
}

bool forks_add_runtime(fw_deopt *deopt)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_fork_handlers);
    if (!has_fork_handlers)
        return false;
    pthread_mutex_lock(&lock);
    list_add_after(&runtimes, &deopt->link);
    pthread_mutex_unlock(&lock);
    return true;
}

void forks_remove_runtime(fw_deopt *deopt)
{
    pthread_mutex_lock(&lock);
    list_remove(&deopt->link);
    pthread_mutex_unlock(&lock);
}
