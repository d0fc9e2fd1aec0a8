#include "preload/threads.h"

#include <threads.h>

#include "base/memory.h"
#include "base/pool.h"
#include "preload/agent.h"
#include "preload/signal_stack.h"
#include "sample/sampler.h"
#include "sample/signal.h"

enum { INSTALL_GUARD_PAGES = 102 }; /* for madvise, from Linux 6.13; it splits no mapping */

struct launch {
    void *(*function)(void *);
    void *argument;
};

/* Its fields share a page with the top of the stack, which the first signal would touch anyway. */
struct own_thread {
    _Alignas(MIN_PAGE_SIZE) uint8_t guard[MIN_PAGE_SIZE];
    uint8_t stack[ROOMY_SIGNAL_STACK_SIZE + MIN_PAGE_SIZE - 64];
    _Atomic uint32_t tid; /* 0 unless it runs */
    uint32_t index;
    struct launch launch;
    uint8_t exit_rounds;
    bool has_guard;
};

static struct pool threads;
static pthread_key_t exit_key;

/* NULL if the thread is to run without us. It calls no allocator of the program's. */
static struct own_thread *prepare(struct launch launch)
{
    uint32_t index;
    struct own_thread *thread = agent_channel(RECORDER) || agent_is_catching()
                                    ? pool_take(&threads, sizeof *thread, &index)
                                    : NULL;
    if (!thread)
        return NULL;
    if (!thread->has_guard)
        KERNEL(SYS_madvise, thread->guard, sizeof thread->guard, INSTALL_GUARD_PAGES);
    thread->has_guard = true;
    thread->exit_rounds = 0;
    thread->index = index;
    thread->launch = launch;
    return thread;
}

static void detach_at_exit(void *argument)
{
    struct own_thread *thread = argument;
    /* libc goes round the keys several times, and the program's destructors come first. */
    if (++thread->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS &&
        pthread_setspecific(exit_key, thread) == 0)
        return;
    atomic_store(&thread->tid, 0);
    if (atomic_load(&agent.has_withdrawn))
        return;
    struct sampled_thread *sampled = agent.channels[RECORDER].memory ? thread_slot_current() : NULL;
    if (sampled)
        sampler_detach(sampled);
    if (signal_stack_leave())
        pool_release(&threads, thread->index);
}

static void attach(struct own_thread *thread)
{
    const struct channel *recorder = agent_channel(RECORDER);
    uint32_t tid = kernel_tid();
    if (thread)
        atomic_store(&thread->tid, tid);
    if (recorder)
        thread_slot_set_current(sampler_attach(tid, recorder->memory->settings.perf_window > 0 &&
                                                        !recorder->is_of_guest));
}

static NOINLINE struct launch enter(struct own_thread *thread)
{
    if (atomic_load(&agent.has_withdrawn))
        return thread->launch;
    signal_stack_enter((stack_t){.ss_sp = thread->stack, .ss_size = sizeof thread->stack});
    pthread_setspecific(exit_key, thread);
    attach(thread);
    return thread->launch;
}

void threads_begin(void)
{
    pthread_key_create(&exit_key, detach_at_exit);
    struct own_thread *thread = prepare((struct launch){0});
    if (thread)
        enter(thread);
}

void threads_after_fork(void)
{
    struct own_thread *own = pthread_getspecific(exit_key);
    struct own_thread *other;
    for (uint32_t i = 0; (other = pool_at(&threads, sizeof *other, i)); i++) {
        if (other != own)
            pool_release(&threads, i);
    }
    attach(own);
}

uint32_t threads_next(size_t *cursor)
{
    for (struct own_thread *thread; (thread = pool_at(&threads, sizeof *thread, *cursor));) {
        if (pool_is_taken(&threads, (uint32_t)(*cursor)++) && atomic_load(&thread->tid) != 0)
            return atomic_load(&thread->tid);
    }
    return 0;
}

/* Each ends in a tail call, so the thread's stack has no frame of ours. */
static void *run_pthread(void *thread)
{
    struct launch launch = enter(thread);
    return launch.function(launch.argument);
}

static int run_c11_thread(void *thread)
{
    struct launch launch = enter(thread);
    return ((thrd_start_t)(void (*)(void))launch.function)(launch.argument);
}

INTERPOSER int pthread_create(pthread_t *restrict newthread, const pthread_attr_t *restrict attr,
                              void *(*start_routine)(void *), void *restrict arg)
{
    struct own_thread *thread = prepare((struct launch){start_routine, arg});
    if (!thread)
        return NEXT(pthread_create)(newthread, attr, start_routine, arg);
    int result = NEXT(pthread_create)(newthread, attr, run_pthread, thread);
    if (result != 0)
        pool_release(&threads, thread->index);
    return result;
}

INTERPOSER int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
    struct own_thread *thread =
        prepare((struct launch){(void *(*)(void *))(void (*)(void))func, arg});
    if (!thread)
        return NEXT(thrd_create)(thr, func, arg);
    int result = NEXT(thrd_create)(thr, run_c11_thread, thread);
    if (result != thrd_success)
        pool_release(&threads, thread->index);
    return result;
}

/* The cleanup also runs if the thread cancels itself and the call never returns. */
static void restore_handler(void *unused)
{
    (void)unused;
    if (agent_channel(RECORDER))
        sample_signal_restore();
}

INTERPOSER int pthread_cancel(pthread_t th)
{
    int result;
    pthread_cleanup_push(restore_handler, NULL);
    result = NEXT(pthread_cancel)(th);
    pthread_cleanup_pop(true);
    return result;
}
