#include "preload/threads.h"

#include <pthread.h>
#include <threads.h>

#include "base/kernel.h"
#include "crash/incident.h"
#include "preload/agent.h"
#include "preload/signal_stack.h"
#include "sample/sampler.h"
#include "sample/signal.h"

/* It waits for its thread at the top of that thread's signal stack, where the first signal would
 * touch the page anyway. So starting a thread calls no allocator of the program's. */
struct launch {
    void *(*function)(void *);
    void *argument;
};

static pthread_key_t exit_key;

static struct launch *launch_in(struct signal_stack *stack)
{
    return (struct launch *)signal_stack_top(stack) - 1;
}

static void detach_at_exit(void *unused)
{
    (void)unused;
    struct sampled_thread *thread = thread_slot_current();
    if (thread)
        sampler_detach(thread);
    signal_stack_leave();
}

static void attach(bool is_new_thread)
{
    if (agent_is_catching())
        signals_mask(SIG_UNBLOCK, FAULT_SIGNALS);
    else
        sample_signal_unblock();
    if (agent_is_recording())
        thread_slot_set_current(sampler_attach(kernel_tid(), is_new_thread));
}

static void enter(struct signal_stack *stack, bool is_new_thread)
{
    signal_stack_enter(stack);
    pthread_setspecific(exit_key, &exit_key);
    attach(is_new_thread);
}

void threads_begin(void)
{
    pthread_key_create(&exit_key, detach_at_exit);
    enter(signal_stack_create(), false);
}

void threads_after_fork(void)
{
    attach(false);
}

static NOINLINE struct launch begin_thread(struct signal_stack *stack)
{
    struct launch launch = *launch_in(stack);
    enter(stack, true);
    return launch;
}

/* Each ends in a tail call, so the thread's stack has no frame of ours. */
static void *run_pthread(void *stack)
{
    struct launch launch = begin_thread(stack);
    return launch.function(launch.argument);
}

static int run_c11_thread(void *stack)
{
    struct launch launch = begin_thread(stack);
    return ((thrd_start_t)(void (*)(void))launch.function)(launch.argument);
}

/* NULL if the thread is to start without us. */
static struct signal_stack *prepare(struct launch launch)
{
    struct signal_stack *stack =
        agent_is_recording() || agent_is_catching() ? signal_stack_create() : NULL;
    if (stack)
        *launch_in(stack) = launch;
    return stack;
}

INTERPOSER int pthread_create(pthread_t *restrict newthread, const pthread_attr_t *restrict attr,
                              void *(*start_routine)(void *), void *restrict arg)
{
    struct signal_stack *stack = prepare((struct launch){start_routine, arg});
    if (!stack)
        return NEXT(pthread_create)(newthread, attr, start_routine, arg);
    int result = NEXT(pthread_create)(newthread, attr, run_pthread, stack);
    if (result != 0)
        signal_stack_destroy(stack);
    return result;
}

INTERPOSER int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
    struct signal_stack *stack =
        prepare((struct launch){(void *(*)(void *))(void (*)(void))func, arg});
    if (!stack)
        return NEXT(thrd_create)(thr, func, arg);
    int result = NEXT(thrd_create)(thr, run_c11_thread, stack);
    if (result != thrd_success)
        signal_stack_destroy(stack);
    return result;
}

/* The cleanup also runs if the thread cancels itself and the call never returns. */
static void restore_handler(void *unused)
{
    (void)unused;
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
