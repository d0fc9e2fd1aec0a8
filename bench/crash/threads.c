/* threads COUNT MEGABYTES: its threads wait in three ways, 10 to 40 frames deep, beside that much
 * memory. For each line of input it writes a report and prints how long that took. Then it aborts.
 */
#include <err.h>
#include <framewright/crash.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static pthread_barrier_t all_there;
static sem_t never;

static inline __attribute__((always_inline)) void wait_by(unsigned way)
{
    pthread_barrier_wait(&all_there);
    while (way == 0 ? sem_wait(&never) : way == 1 ? poll(NULL, 0, -1) : sleep(100000) > 0) {
    }
}

/* NOLINTBEGIN(misc-no-recursion) */
static void descend(unsigned depth, unsigned number);

#define LEVEL(name)                                                                                \
    static __attribute__((noinline)) void name(unsigned depth, unsigned number)                    \
    {                                                                                              \
        descend(depth - 1, number);                                                                \
        __asm__ volatile("# " #name);                                                              \
    }

LEVEL(parse)
LEVEL(plan)
LEVEL(optimize)
LEVEL(execute)

static inline __attribute__((always_inline)) void descend(unsigned depth, unsigned number)
{
    static void (*const levels[])(unsigned, unsigned) = {parse, plan, optimize, execute};
    if (depth == 0)
        wait_by(number % 3);
    else
        levels[(number * 2654435761U >> depth % 30) % 4](depth, number);
}
/* NOLINTEND(misc-no-recursion) */

static void *work(void *number)
{
    descend(6 + (uintptr_t)number % 31, (unsigned)(uintptr_t)number);
    return NULL;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int count, char **arguments)
{
    fw_error error;
    if (count != 3)
        errx(2, "usage: threads COUNT MEGABYTES");
    unsigned threads = (unsigned)strtoul(arguments[1], NULL, 10);
    if (mmap(NULL, strtoul(arguments[2], NULL, 10) << 20, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
        err(1, "mmap");
    if (fw_crash_install(NULL, &error) != FW_OK)
        errx(1, "%s", error.message);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sem_init(&never, 0, 0);
    pthread_barrier_init(&all_there, NULL, threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    for (uintptr_t i = 1; i < threads; i++) {
        if (pthread_create(&(pthread_t){0}, &attributes, work, (void *)i) !=
            0) /* NOLINT(*-to-ptr) */
            errx(1, "no more threads");
    }
    pthread_barrier_wait(&all_there);
    usleep(200000);
    puts("waiting");
    while (fflush(stdout) == 0 && getchar() == '\n') {
        double start = now();
        if (!fw_crash_report("a benchmark", NULL))
            errx(1, "no report");
        printf("%f\n", now() - start);
    }
    signal(SIGABRT, SIG_DFL);
    abort();
}
