/* Ways to crash: crashes NAME. It knows nothing of the library, unless WITH_LIBRARY is defined. */
#include <assert.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "scenario.h"

#ifdef WITH_LIBRARY
#include <framewright/crash.h>
#endif

/* NOLINTBEGIN(clang-analyzer-*,misc-no-recursion): each of these is a fault on purpose */
static volatile int zero;
static void (*volatile no_function)(void);
static char *volatile kept;

static inline __attribute__((always_inline)) void store(int *place)
{
    *(volatile int *)place = 1; /* store */
}

FRAME void bad_write(void)
{
    store(nowhere); /* bad_write */
}

FRAME void bad_read(void)
{
    zero = *nowhere; /* bad_read */
}

FRAME void read_only(void)
{
    store((int *)mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

FRAME void past_the_file(void)
{
    zero = *(int *)mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
}

FRAME void divide(void)
{
    zero = getpid() / zero;
}

FRAME void trap(void)
{
    __builtin_trap();
}

FRAME void breakpoint(void)
{
#ifdef __x86_64__
    __asm__ volatile("int3"); /* breakpoint */
#endif
    zero = 0;
}

FRAME void null_call(void)
{
    no_function(); /* null_call */
}

FRAME void in_libc(void)
{
    zero = (int)strlen((char *)nowhere);
}

FRAME void failed_assertion(void)
{
    assert(zero == 42); /* failed_assertion */
}

FRAME void raised(void)
{
    raise(SIGSEGV);
}

FRAME void killed(void)
{
    if (fork() == 0)
        _exit(kill(getppid(), SIGABRT));
    wait_for_ever();
}

FRAME void double_free(void)
{
    kept = malloc(40);
    free(kept);
    free(kept);
}

/* With a second thread, malloc takes its lock, and it aborts or faults while it has it. */
FRAME void corrupt_heap(void)
{
    start_thread("idle", wait_for_ever);
    kept = malloc(50000);
    memset(kept, 0xff, malloc_usable_size(kept) + 64);
    kept = malloc(60000);
}

FRAME void fault_in_malloc(void)
{
    start_thread("idle", wait_for_ever);
    char *volatile first = malloc(5000);
    kept = malloc(5000);
    free(first);
    for (int i = 0; i < 2; i++)
        ((int *volatile *)first)[i] = nowhere;
    kept = malloc(9000);
}

FRAME void pong(void);

FRAME void ping(void)
{
    volatile char frame[100];
    frame[0] = 0;
    if (!frame[0])
        pong();
}

FRAME void pong(void)
{
    if (!zero)
        ping();
}

FRAME void overflow(void)
{
    ping();
}

FRAME void thread_overflow(void)
{
    pthread_join(start_thread("deep", overflow), NULL);
}

FRAME void smash(void)
{
    volatile uintptr_t words[2];
    volatile uintptr_t *volatile at = words;
    for (int i = 0; i < 24; i++)
        at[i] = (uintptr_t)0x4141414141414140;
    getpid();
}

FRAME void smashed_return(void)
{
    volatile char room[1024];
    room[0] = 0;
    smash();
    zero = room[0] != 0;
}

static pthread_barrier_t together;

FRAME void crash_together(void)
{
    pthread_barrier_wait(&together);
    bad_write();
}

FRAME void two_at_once(void)
{
    pthread_barrier_init(&together, NULL, 2);
    start_thread("first", crash_together);
    start_thread("second", crash_together);
    wait_for_ever();
}

FRAME void block_by_libc(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
}

FRAME void masked(void)
{
    block_by_libc();
    wait_for_ever();
}

FRAME void deaf(void)
{
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, NULL, sizeof(uint64_t));
    wait_for_ever();
}

FRAME void spinning(void)
{
    while (!zero) {
    }
}

FRAME void bystanders(void)
{
    start_thread("masked", masked);
    start_thread("deaf", deaf);
    start_thread("spinning", spinning);
    start_thread("<b>\033[2J\"\n", wait_for_ever);
    settle();
    bad_write();
}

FRAME void blocked(void)
{
    block_by_libc();
    bad_write();
}

FRAME void many_threads(void)
{
    for (int i = 0; i < 1000; i++)
        start_thread("idle", wait_for_ever);
    settle();
    bad_write();
}

FRAME void nothing(void)
{
}

FRAME void start_threads(void)
{
    for (;;)
        pthread_join(start_thread("brief", nothing), NULL);
}

FRAME void churn(void)
{
    start_thread("starter", start_threads);
    start_thread("starter", start_threads);
    usleep(20000);
    bad_write();
}

FRAME void crash_later(void)
{
    settle();
    bad_write();
}

FRAME void without_main(void)
{
    start_thread("last", crash_later);
    pthread_exit(NULL);
}

FRAME void no_descriptor(void)
{
    start_thread("idle", wait_for_ever);
    settle();
    need(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0) {
    }
    bad_write();
}

FRAME void in_child(void)
{
    int status;
    start_thread("idle", wait_for_ever);
    if (fork() == 0)
        bad_write();
    wait(&status);
    exit(WTERMSIG(status));
}

FRAME void moved(void)
{
    need(chdir("/") == 0);
    bad_write();
}
/* NOLINTEND(clang-analyzer-*,misc-no-recursion) */

#ifdef WITH_LIBRARY
static void attach(void)
{
    need(fw_crash_attach(NULL) == FW_OK);
}
#endif

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        SCENARIO(bad_write),        SCENARIO(bad_read),        SCENARIO(read_only),
        SCENARIO(past_the_file),    SCENARIO(divide),          SCENARIO(trap),
        SCENARIO(breakpoint),       SCENARIO(null_call),       SCENARIO(in_libc),
        SCENARIO(failed_assertion), SCENARIO(raised),          SCENARIO(killed),
        SCENARIO(double_free),      SCENARIO(corrupt_heap),    SCENARIO(fault_in_malloc),
        SCENARIO(overflow),         SCENARIO(thread_overflow), SCENARIO(smashed_return),
        SCENARIO(two_at_once),      SCENARIO(bystanders),      SCENARIO(blocked),
        SCENARIO(many_threads),     SCENARIO(churn),           SCENARIO(without_main),
        SCENARIO(no_descriptor),    SCENARIO(in_child),        SCENARIO(moved)};
    need(count > 1);
#ifdef WITH_LIBRARY
    need(fw_crash_install(NULL, NULL) == FW_OK);
    prepare_thread = attach;
#endif
    RUN_SCENARIO(scenarios, arguments[1]);
    return 0;
}
