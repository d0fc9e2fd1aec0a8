/* Walks from signal handlers, alternate stacks, contexts, threads and forked children. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "situation.h"

enum { STACK_SIZE = 1 << 18 };

static __thread void *anchor;
static __thread int handled;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    if (number == SIGUSR1)
        raise(SIGUSR2);
    errno = EDOM;
    CHECK_WHOLE_THROUGH(anchor);
    void *pcs[MAX_FRAMES];
    int count = fw_backtrace_context(context, pcs, MAX_FRAMES);
    CHECK(pcs[0] == (void *)CONTEXT_PC((ucontext_t *)context));
    CHECK(has_frame(pcs, count, anchor) && errno == EDOM);
    handled++;
}

static NOINLINE void walk_from_nested_handlers(void)
{
    anchor = RETURN_ADDRESS();
    handled = 0;
    CHECK_WHOLE_THROUGH(anchor);
    raise(SIGUSR1);
    CHECK(handled == 2);
}

static void with_alternate_stack(void *memory)
{
    stack_t before;
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = STACK_SIZE}, &before) == 0);
    walk_from_nested_handlers();
    CHECK(sigaltstack(&before, NULL) == 0);
}

/* The alternate stack lies below the thread's, or within it, or above it. */
static void *on_each_stack(void *above)
{
    static char below[STACK_SIZE];
    char within[STACK_SIZE];
    walk_from_nested_handlers();
    with_alternate_stack(below);
    with_alternate_stack(within);
    with_alternate_stack(above);
    return NULL;
}

#ifdef __GLIBC__ /* musl has no makecontext */
static void in_context(void)
{
    static char alternate[STACK_SIZE];
    walk_from_nested_handlers();
    with_alternate_stack(alternate);
    KEEP_FRAME();
}

/* getcontext fills only a part of it. */
static NOINLINE void from_own_context(void)
{
    for (int filler = 0; filler <= 0xff; filler += 0xff) {
        ucontext_t context;
        void *pcs[MAX_FRAMES];
        memset(&context, filler, sizeof context);
        CHECK(getcontext(&context) == 0);
        CHECK(fw_backtrace_context(&context, pcs, MAX_FRAMES) > 2 && pcs[1] == RETURN_ADDRESS());
    }
}

static void in_a_context(void)
{
    from_own_context();
    static char stack[STACK_SIZE];
    ucontext_t home;
    ucontext_t away;
    CHECK(getcontext(&away) == 0);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    away.uc_link = &home;
    makecontext(&away, in_context, 0);
    handled = 0;
    CHECK(swapcontext(&home, &away) == 0 && handled == 2);
}
#else
static void in_a_context(void)
{
}
#endif

static void *in_a_child(void *above)
{
    pid_t child = fork();
    if (child == 0) {
        on_each_stack(above);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return NULL;
}

static void in_a_thread(void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, (size_t)8 * STACK_SIZE) == 0);
    CHECK(pthread_create(&thread, &attributes, function, argument) == 0);
    CHECK(pthread_join(thread, NULL) == 0 && pthread_attr_destroy(&attributes) == 0);
}

int main(void)
{
    char above[STACK_SIZE];
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
    in_a_thread(in_a_child, above); /* before any walk, which would learn whose stack is whose */
    in_a_child(above);
    on_each_stack(above);
    in_a_thread(on_each_stack, above);
    in_a_context();
    return 0;
}
