/* interrupted SECONDS STACKS [TURN [perf|timer]]: measures the share of its time that it loses.
 *
 * Whole runs differ by far more than the half point to be resolved, so it reads the clock without
 * pause and adds up the gaps. It does so at the top of STACKS different stacks, while it sweeps
 * through enough data to empty the processor's caches between two samples. With a TURN, from 0 to
 * 2, it runs only in every third tenth of a second. With a clock's name, it samples itself at 999
 * Hz with an empty handler. It prints the share, its parent's share of a processor, and its peak
 * kilobytes. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/perf_event.h>

#include "../unwind/stacks.h"

enum {
    PERIOD = 1000000000 / 999,
    SHORTEST_GAP = 1000,
    LONGEST_GAP = 300000, /* a longer one is another process's turn */
    STAY = 200000,
    TURN_LENGTH = 100000000,
    TURN_COUNT = 3,
    SWEPT_SIZE = 16 << 20,
};

static uint64_t stolen, watched;
static volatile uint8_t swept[SWEPT_SIZE];

static int watch_clock(void **pcs, int max)
{
    (void)pcs, (void)max;
    static size_t position;
    for (uint64_t last = now(), end = last + STAY; last < end;) {
        for (int i = 0; i < 4; i++)
            swept[position = (position + 64) % SWEPT_SIZE]++;
        uint64_t gap = now() - last;
        last += gap;
        watched += gap < LONGEST_GAP ? gap : 0;
        stolen += gap < LONGEST_GAP && gap > SHORTEST_GAP ? gap : 0;
    }
    return 0;
}

static void do_nothing(int number)
{
    (void)number;
}

static void start_empty_handler(const char *clock)
{
    signal(SIGPROF, do_nothing);
    if (strcmp(clock, "timer") == 0) {
        timer_t timer;
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
        if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
            timer_settime(timer, 0, &(struct itimerspec){{0, PERIOD}, {0, PERIOD}}, NULL) != 0)
            err(1, "a CPU timer");
        return;
    }
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = PERIOD,
                                         .exclude_kernel = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    if (fcntl(fd, F_SETOWN, getpid()) != 0 || fcntl(fd, F_SETSIG, SIGPROF) != 0 ||
        fcntl(fd, F_SETFL, O_ASYNC) != 0)
        err(1, "the perf task clock");
}

static double parents_nanoseconds(void)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(getppid(), &clock) != 0 || clock_gettime(clock, &used) != 0)
        errx(1, "cannot read the parent's CPU time");
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

static void wait_for_turn(uint64_t turn)
{
    while (now() / TURN_LENGTH % TURN_COUNT != turn)
        nanosleep(&(struct timespec){0, (long)(TURN_LENGTH - now() % TURN_LENGTH)}, NULL);
}

int main(int count, char **arguments)
{
    uint64_t stacks = count < 3 ? 0 : strtoull(arguments[2], NULL, 10);
    if (stacks == 0)
        errx(2, "usage: interrupted SECONDS STACKS [TURN [perf|timer]]");
    for (size_t i = 0; i < SWEPT_SIZE; i += 4096)
        swept[i] = 1;
    if (count > 4)
        start_empty_handler(arguments[4]);
    struct workload workload = {functions, .depth = 32, .stacks = 1, .repeats = 1};
    double parent = parents_nanoseconds();
    uint64_t start = now();
    for (uint64_t seed = 0; (double)(now() - start) < 1e9 * strtod(arguments[1], NULL); seed++) {
        if (count > 3)
            wait_for_turn(strtoull(arguments[3], NULL, 10) % TURN_COUNT);
        time_round(&workload, watch_clock, seed % stacks);
    }
    parent = (parents_nanoseconds() - parent) / (double)(now() - start);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %f %ld\n", (double)stolen / (double)watched, parent, usage.ru_maxrss);
    return 0;
}
