/* Things that programs do and a profiler must survive. Each exits with 0 only if it saw nothing of
 * the sampler. */
#undef NDEBUG
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "spin.h"

SPINNER(work, 200)
SPINNER(light_work, 100)
SPINNER(heavy_work, 300)
SPINNER(short_work, 2)

static char **words;
static volatile sig_atomic_t signals_seen;

static void in_thread(void *(*function)(void *), size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    assert(stack_size == 0 || pthread_attr_setstacksize(&attributes, stack_size) == 0);
    assert(pthread_create(&thread, &attributes, function, NULL) == 0);
    assert(pthread_join(thread, NULL) == 0);
}

static void wait_for(pid_t child)
{
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

static void plain(void)
{
    work(NULL);
}

static void *named_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "helper");
    return heavy_work(unused);
}

static int c11_thread(void *unused)
{
    return work(unused) != NULL;
}

static void threads(void)
{
    pthread_t thread;
    thrd_t other;
    assert(pthread_create(&thread, NULL, named_thread, NULL) == 0);
    light_work(NULL);
    assert(thrd_create(&other, c11_thread, NULL) == thrd_success);
    assert(pthread_join(thread, NULL) == 0 && thrd_join(other, NULL) == thrd_success);
}

static void short_threads(void)
{
    for (int i = 0; i < 200; i++)
        in_thread(short_work, 0);
}

static void children(void)
{
    char *command[] = {words[0], "plain", NULL};
    char *no_variables[] = {NULL};
    pid_t child = fork();
    if (child == 0) {
        light_work(NULL);
        _exit(execle(command[0], command[0], command[1], NULL, no_variables));
    }
    wait_for(child);
    assert(posix_spawn(&child, command[0], NULL, NULL, command, no_variables) == 0);
    wait_for(child);
}

static void libraries(void)
{
    for (char **path = words + 2; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        assert(library);
        ((void (*)(void))dlsym(library, "enter"))();
        dlclose(library);
    }
}

static void closes_all(void)
{
    closefrom(0);
    work(NULL);
    assert(open("/dev/null", O_RDONLY) == 0);
    in_thread(light_work, 0);
}

static void blocks_all(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    work(NULL);
    in_thread(light_work, 0);
    assert(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
}

static void blocks_all_behind_libc(void)
{
    uint64_t mask = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    heavy_work(NULL);
    mask = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    light_work(NULL);
}

static void on_signal(int number)
{
    assert(number == SIGPROF);
    signals_seen++;
}

static void profiles_itself(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, on_signal);
    work(NULL);
    assert(signals_seen == 0);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    heavy_work(NULL);
    assert(signals_seen >= 5 && signals_seen <= 20);
}

static void sleeps(void)
{
    for (double end = thread_milliseconds() + 200; thread_milliseconds() < end;) {
        errno = EDOM;
        for (volatile int i = 0; i < 20000; i = i + 1) {
        }
        assert(errno == EDOM);
        assert(nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
        assert(ppoll(NULL, 0, &(struct timespec){0, 1000}, NULL) == 0);
    }
}

/* Leaves far less room than a signal frame needs. */
static void *fills_its_stack(void *unused)
{
    pthread_attr_t attributes;
    void *low;
    size_t size;
    assert(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &low, &size);
    volatile char *room = __builtin_alloca((size_t)((char *)&size - (char *)low) - 1024);
    room[0] = 0;
    work(unused);
    return (void *)(intptr_t)room[0];
}

static void on_tight_stack(int number)
{
    (void)number;
    light_work(NULL);
}

static void small_stacks(void)
{
    light_work(NULL); /* binds its calls, which takes stack */
    in_thread(fills_its_stack, (size_t)PTHREAD_STACK_MIN);

    stack_t seen;
    stack_t tight = {.ss_size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 1024};
    tight.ss_sp = malloc(tight.ss_size);
    assert(sigaltstack(&tight, &seen) == 0 && seen.ss_flags == SS_DISABLE);
    struct sigaction action = {.sa_handler = on_tight_stack, .sa_flags = SA_ONSTACK};
    assert(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
    assert(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == tight.ss_sp);
}

static void *waits(void *unused)
{
    pause();
    return unused;
}

static void cancels(void)
{
    pthread_t thread;
    void *result;
    assert(pthread_create(&thread, NULL, waits, NULL) == 0);
    light_work(NULL);
    assert(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    assert(result == PTHREAD_CANCELED && setgid(getgid()) == 0);
    work(NULL);
}

static __attribute__((noinline)) int recurse(int depth) /* NOLINT(misc-no-recursion) */
{
    volatile int result = depth > 0 ? recurse(depth - 1) : light_work(NULL) != NULL;
    return result;
}

static void deep(void)
{
    recurse(5000);
}

void with_frame_pointer_at(void *place, void *(*work)(void *));

static void protects_its_stack(void)
{
    _Alignas(4096) char pages[2][4096];
    light_work(pages);
    assert(mprotect(pages[1], sizeof pages[1], PROT_NONE) == 0);
    work(NULL);
    with_frame_pointer_at(pages[1], heavy_work);
    assert(mprotect(pages[1], sizeof pages[1], PROT_READ | PROT_WRITE) == 0);
}

void descend(int depth, void (*work)(void));

static void count_to_a_lot(void)
{
    for (volatile int i = 0; i < 200000000; i++)
        continue;
}

static void costly(void)
{
    descend(100, count_to_a_lot);
}

static void dies(void)
{
    work(NULL);
    raise((int)strtol(words[2], NULL, 10));
    _exit(7);
}

int main(int count, char **arguments)
{
#define SCENARIO(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(plain),
                     SCENARIO(threads),
                     SCENARIO(short_threads),
                     SCENARIO(children),
                     SCENARIO(libraries),
                     SCENARIO(closes_all),
                     SCENARIO(profiles_itself),
                     SCENARIO(blocks_all),
                     SCENARIO(blocks_all_behind_libc),
                     SCENARIO(small_stacks),
                     SCENARIO(sleeps),
                     SCENARIO(cancels),
                     SCENARIO(deep),
                     SCENARIO(costly),
                     SCENARIO(protects_its_stack),
                     SCENARIO(dies)};
    words = arguments;
    for (size_t i = 0; count > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(scenarios[i].name, arguments[1]) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
