/* The thread that compiles, and the way of units to it and back. */
#include <signal.h>

#include "base/signals.h"
#include "wasm/tier/tiering.h"

static struct tier_unit *take_first(struct list *units)
{
    struct tier_unit *unit = list_item(units, units->next, offsetof(struct tier_unit, link));
    if (unit)
        list_remove(&unit->link);
    return unit;
}

static void finish(struct tiering *tiering, struct tier_unit *unit)
{
    tier_make_code(tiering, unit);
    pthread_mutex_lock(&tiering->lock);
    list_add_after(tiering->finished.previous, &unit->link);
    tiering->has_finished = true;
    pthread_mutex_unlock(&tiering->lock);
}

/* ---- A fork waits for the compilations that are running, so that no lock is held in the child.
 * That starts a thread of its own. ---- */

static pthread_rwlock_t compiling = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local bool is_compiler; /* the host's `warn` may fork */
static unsigned forks;
static bool has_fork_handlers;

static void before_fork(void)
{
    if (!is_compiler)
        pthread_rwlock_wrlock(&compiling);
}

static void after_fork(void)
{
    if (!is_compiler)
        pthread_rwlock_unlock(&compiling);
}

static void start_child(void)
{
    compiling = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    forks++;
}

static void install_fork_handlers(void)
{
    has_fork_handlers = pthread_atfork(before_fork, after_fork, start_child) == 0;
}

/* True if the thread has stayed in the parent. */
static bool forget_lost_thread(struct tiering *tiering)
{
    if (!tiering->has_thread || tiering->forks == forks)
        return false;
    tiering->has_thread = false;
    tiering->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    tiering->has_work = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    return true;
}

/* ---- The thread ---- */

static bool wait_for_work(struct tiering *tiering)
{
    pthread_mutex_lock(&tiering->lock);
    while (!tiering->is_ending && tiering->waiting.next == &tiering->waiting)
        pthread_cond_wait(&tiering->has_work, &tiering->lock);
    pthread_mutex_unlock(&tiering->lock);
    return !tiering->is_ending;
}

static void *compile_in_background(void *argument)
{
    struct tiering *tiering = argument;
    pthread_setname_np(pthread_self(), "wasm compiler");
    is_compiler = true;
    while (wait_for_work(tiering)) {
        pthread_rwlock_rdlock(&compiling);
        pthread_mutex_lock(&tiering->lock);
        struct tier_unit *unit = take_first(&tiering->waiting);
        pthread_mutex_unlock(&tiering->lock);
        finish(tiering, unit);
        pthread_rwlock_unlock(&compiling);
    }
    return NULL;
}

/* The thread takes none of the signals that are sent to the process. The host may block one later,
 * to wait for it, and would then die of it here. */
static bool create_thread(struct tiering *tiering)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    *signals_of(&blocked) &= ~FATAL_SIGNALS;
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int result = pthread_create(&tiering->thread, NULL, compile_in_background, tiering);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result == 0;
}

static void start_thread(struct tiering *tiering)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_fork_handlers);
    tiering->forks = forks;
    tiering->has_thread = has_fork_handlers && create_thread(tiering);
    tiering->options.is_synchronous = !tiering->has_thread;
}

void tier_submit(struct tiering *tiering, struct tier_unit *unit)
{
    forget_lost_thread(tiering);
    if (!tiering->has_thread && !tiering->options.is_synchronous)
        start_thread(tiering);
    if (!tiering->has_thread)
        return finish(tiering, unit);
    pthread_mutex_lock(&tiering->lock);
    list_add_after(tiering->waiting.previous, &unit->link);
    pthread_cond_signal(&tiering->has_work);
    pthread_mutex_unlock(&tiering->lock);
}

struct tier_unit *tier_take_finished(struct tiering *tiering)
{
    if (forget_lost_thread(tiering))
        start_thread(tiering);
    if (!tiering->has_finished)
        return NULL;
    pthread_mutex_lock(&tiering->lock);
    struct tier_unit *unit = take_first(&tiering->finished);
    tiering->has_finished = unit;
    pthread_mutex_unlock(&tiering->lock);
    return unit;
}

void tier_stop(struct tiering *tiering)
{
    forget_lost_thread(tiering);
    pthread_mutex_lock(&tiering->lock);
    tiering->is_ending = true;
    pthread_cond_signal(&tiering->has_work);
    pthread_mutex_unlock(&tiering->lock);
    if (tiering->has_thread)
        pthread_join(tiering->thread, NULL);
    struct list *lists[] = {&tiering->waiting, &tiering->finished, &tiering->installed};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        LIST_FOR_EACH (struct tier_unit, unit, lists[i]) {
            free((void *)unit->inputs.data);
            free(unit);
        }
    }
}
