/* Threads, and their cancellation. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "actions.h"

enum { STACK_SIZE = 512 << 10 };

struct task {
    int index;
    enum cancellation when;
    sem_t go, ready;
    atomic_bool is_over, has_cleaned_up;
};

static pthread_t start(void *(*run)(void *), struct task *task)
{
    pthread_t thread;
    pthread_attr_t attributes;
    sem_init(&task->go, 0, 0);
    sem_init(&task->ready, 0, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int result = pthread_create(&thread, &attributes, run, task);
    pthread_attr_destroy(&attributes);
    if (result != 0) {
        say("pthread_create gave %d", result);
        _exit(98);
    }
    return thread;
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        say("sem_wait was interrupted");
}

static void *run_block(void *argument)
{
    struct task *task = argument;
    await(&task->go);
    show_mask();
    show_alternate_stack();
    blocks[task->index]();
    if (task->index % 2)
        pthread_exit(task);
    return task;
}

void in_thread(int index)
{
    struct task task = {.index = index};
    pthread_t thread = start(run_block, &task);
    sigset_t mask = block_everything();
    sem_post(&task.go);
    void *result;
    pthread_join(thread, &result);
    say("the thread gave %s", result == &task ? "its result" : "something else");
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void *spin(void *argument)
{
    struct task *task = argument;
    while (!atomic_load(&task->is_over))
        burn(100);
    return NULL;
}

void beside_busy_thread(int index)
{
    struct task task = {0};
    sigset_t mask = block_everything();
    pthread_t thread = start(spin, &task);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    blocks[index]();
    atomic_store(&task.is_over, true);
    pthread_join(thread, NULL);
}

static void clean_up(void *argument)
{
    struct task *task = argument;
    burn(500);
    atomic_store(&task->has_cleaned_up, true);
}

static void meet_cancellation(struct task *task)
{
    if (task->when == AFTER_ENABLING)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    burn(1000);
    sem_post(&task->ready);
    switch (task->when) {
    case IN_A_WAIT:
        pause();
        break;
    case WHILE_SPINNING:
        /* NOLINTNEXTLINE(cert-pos47-c): it is under test */
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
        while (!atomic_load(&task->is_over)) {
        }
        break;
    case AFTER_ENABLING:
        await(&task->go);
        burn(1000);
        say("the thread has outlived its cancellation");
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
        pthread_testcancel();
        break;
    }
}

static void *run_until_cancelled(void *task)
{
    pthread_cleanup_push(clean_up, task);
    meet_cancellation(task);
    pthread_cleanup_pop(false);
    return NULL;
}

void cancel_thread(enum cancellation when)
{
    struct task task = {.when = when};
    pthread_t thread = start(run_until_cancelled, &task);
    await(&task.ready);
    burn(1000);
    pthread_cancel(thread);
    sem_post(&task.go);
    void *result;
    pthread_join(thread, &result);
    say("cancelled: %d, cleaned up: %d", result == PTHREAD_CANCELED,
        atomic_load(&task.has_cleaned_up));
}
