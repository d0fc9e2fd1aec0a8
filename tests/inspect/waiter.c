/* Reaches a known state, prints a line, and stays so: waiter NAME [LIBRARY]
 * A line on standard input is answered. Its end makes the program crash. */
#include <dlfcn.h>
#include <errno.h>
#include <framewright/crash.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>

#ifdef __arm__
#include "scenario.h"
#else
#include "mixed_stack.h"
#endif

static volatile int zero;
static volatile unsigned long interruptions, signals;
static const char *argument;

FRAME void bad_write(void)
{
    *nowhere = 1;
}

FRAME void serve(void)
{
    char line[16];
    settle();
    do
        printf("%lu %lu\n", interruptions, signals);
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin));
    bad_write();
}

static inline __attribute__((always_inline)) void rest(void)
{
    for (;;)
        sleep(1000);
}

FRAME int compare(const void *left, const void *right)
{
    (void)left, (void)right;
    rest();
    return 0;
}

FRAME void sort(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof numbers[0], compare);
}

FRAME void handle(int number)
{
    (void)number;
    wait_for_ever();
}

FRAME void in_handler(void)
{
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
}

/* Its frame can be left only by its frame pointer. */
FRAME void variable_frame(void)
{
    volatile char bytes[zero + 100];
    bytes[0] = 0;
    zero = bytes[0] != 0;
    wait_for_ever();
}

FRAME void plain(void)
{
    start_thread("sorter", sort);
    start_thread("handler", in_handler);
    start_thread("variable", variable_frame);
    serve();
}

#ifndef __arm__
FRAME void wait_in_script(void)
{
    FW_PHASE("running", "main.js");
    interpret(wait_for_ever);
}

FRAME void generated(void)
{
    mixed_publish();
    need(fw_crash_annotate("tier", "2", NULL) == FW_OK);
    start_thread("script", wait_in_script);
    interpret(serve);
}
#endif

FRAME void large(void)
{
    const size_t size = (size_t)400 << 20;
    need(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
              0) != MAP_FAILED);
    plain();
}

FRAME void hundred(void)
{
    for (int i = 0; i < 96; i++)
        start_thread("idle", i % 2 ? sort : variable_frame);
    plain();
}

FRAME void in_library(void)
{
    void (*call)(void (*)(void)) = (__typeof__(call))dlsym(dlopen(argument, RTLD_NOW), "call_back");
    need(call != NULL);
    call(serve);
}

/* Until its child ends, the thread sleeps where no signal and no tracer reaches it. */
FRAME void spawn(void)
{
    if (vfork() == 0) {                   /* NOLINT(*vfork,*unsafe-functions,cert-msc*) */
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* NOLINT(*unix.Vfork) */
        wait_for_ever();
    }
}

FRAME void unstoppable(void)
{
    start_thread("spawner", spawn);
    serve();
}

FRAME void without_main(void)
{
    start_thread("last", serve);
    pthread_exit(NULL);
}

FRAME void nothing(void)
{
}

FRAME void start_threads(void)
{
    for (;;)
        pthread_join(start_thread("brief", nothing), NULL);
}

static void count_signal(int number)
{
    (void)number;
    signals = signals + 1;
}

/* It ends the program if a signal is lost. */
FRAME void signal_itself(void)
{
    signal(SIGUSR2, count_signal);
    for (unsigned long sent = 1;; sent++)
        need(raise(SIGUSR2) == 0 && signals == sent);
}

FRAME void restless(void)
{
    start_thread("starter", start_threads);
    start_thread("signaller", signal_itself);
    serve();
}

FRAME void yield(void)
{
    for (;;)
        sched_yield();
}

FRAME void execute_again(void)
{
    for (int i = 0; i < 20; i++)
        start_thread("idle", i >= 18 ? yield : variable_frame);
    usleep(30000);
    execl("/proc/self/exe", "waiter", "execute_again", NULL);
}

FRAME void executing(void)
{
    puts("");
    fflush(stdout);
    execute_again();
}

FRAME void poll_events(void)
{
    struct epoll_event event;
    for (int events = epoll_create1(0); epoll_wait(events, &event, 1, -1) < 0;)
        interruptions = interruptions + 1;
}

FRAME void work(long rounds)
{
    for (volatile long i = 0; i < rounds; i = i + 1) {
    }
}

FRAME void heavy(void)
{
    work(300000);
}

FRAME void light(void)
{
    work(100000);
}

FRAME void compute(void)
{
    for (;;) {
        heavy();
        light();
    }
}

FRAME void busy(void)
{
    start_thread("worker", compute);
    start_thread("poller", poll_events);
    plain();
}

#ifndef __arm__
FRAME void compute_in_script(void)
{
    interpret(compute);
}

FRAME void busy_script(void)
{
    mixed_publish();
    start_thread("worker", compute_in_script);
    start_thread("script", wait_in_script);
    serve();
}
#endif

FRAME void work_a_while(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;)
        heavy();
}

/* After a line of input it works, then in a library that it loads, and then as another program. */
FRAME void changing(void)
{
    puts("");
    fflush(stdout);
    getchar();
    work_a_while();
    void (*call)(void (*)(void)) = (__typeof__(call))dlsym(dlopen(argument, RTLD_NOW), "call_back");
    need(call != NULL);
    call(work_a_while);
    execl("/proc/self/exe", "successor", "work_a_while", NULL);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
#ifndef __arm__
        SCENARIO(generated),   SCENARIO(busy_script),
#endif
        SCENARIO(plain),       SCENARIO(executing),    SCENARIO(execute_again),
        SCENARIO(large),       SCENARIO(hundred),      SCENARIO(in_library),
        SCENARIO(unstoppable), SCENARIO(without_main), SCENARIO(restless),
        SCENARIO(busy),        SCENARIO(changing),     SCENARIO(work_a_while)};
    need(count > 1);
    argument = arguments[2];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
    RUN_SCENARIO(scenarios, arguments[1]);
    return 0;
}
