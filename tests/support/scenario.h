/* For a program that does one of several things, which its first argument names. */
#ifndef SUPPORT_SCENARIO_H
#define SUPPORT_SCENARIO_H

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Such a function keeps its name and its frame. Build with -fno-optimize-sibling-calls. */
#ifdef __clang__
#define FRAME static __attribute__((noinline, used))
#else
#define FRAME static __attribute__((noipa, used))
#endif

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(name) {#name, name}

#define RUN_SCENARIO(scenarios, wanted)                                                            \
    for (size_t i = 0; i < sizeof(scenarios) / sizeof((scenarios)[0]); i++) {                      \
        if (strcmp(wanted, (scenarios)[i].name) == 0)                                              \
            (scenarios)[i].run();                                                                  \
    }

static int *volatile nowhere __attribute__((unused)) = (int *)16;

static inline void need(int is_true)
{
    if (!is_true) {
        perror("the scenario could not be set up");
        _exit(99);
    }
}

FRAME void wait_for_ever(void)
{
    for (;;)
        pause();
}

struct thread_start {
    const char *name;
    void (*run)(void);
    sem_t has_begun;
};

/* Each new thread calls it first, unless it is NULL. */
static void (*prepare_thread)(void);

FRAME void *begin_thread(void *argument)
{
    struct thread_start *start = argument;
    void (*run)(void) = start->run;
    prctl(PR_SET_NAME, start->name);
    if (prepare_thread)
        prepare_thread();
    sem_post(&start->has_begun);
    run();
    return NULL;
}

static inline pthread_t start_thread(const char *name, void (*run)(void))
{
    struct thread_start start = {.name = name, .run = run};
    pthread_attr_t attributes;
    pthread_t thread;
    sem_init(&start.has_begun, 0, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    need(pthread_create(&thread, &attributes, begin_thread, &start) == 0);
    while (sem_wait(&start.has_begun) != 0) {
    }
    return thread;
}

/* Time for new threads to reach their waits. */
static inline void settle(void)
{
    usleep(200000);
}

#endif
