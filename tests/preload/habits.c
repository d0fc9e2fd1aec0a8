/* Habits of ordinary programs that an observer can break. Each prints what it has seen, which must
 * be the same with and without the agent. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "scenario.h"
#include "spin.h"

/* NOLINTBEGIN(clang-analyzer-*): faults, vfork and leaks on purpose */
SPINNER(work, 100)
SPINNER(brief_work, 1)

enum { ALTERNATE_SIZE = 64 << 10 };

static char **words;
static char *alternate;
static atomic_bool is_done;
static volatile sig_atomic_t seen;

static void handle(int number, void (*handler)(int), int flags)
{
    need(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) ==
         0);
}

static uint64_t mask_now(void)
{
    sigset_t set;
    uint64_t bits;
    sigprocmask(SIG_BLOCK, NULL, &set);
    memcpy(&bits, &set, sizeof bits);
    return bits;
}

static void block(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static void count_signal(int number)
{
    (void)number;
    seen++;
}

static void spawn(char **command, char **environment)
{
    pid_t child;
    fflush(stdout);
    errno = posix_spawnp(&child, command[0], NULL, NULL, command, environment);
    need(errno == 0 && waitpid(child, NULL, 0) == child);
}

/* ---- Descriptors and output ---- */

static void start_threads(void)
{
    for (pthread_t thread; !is_done;) {
        need(pthread_create(&thread, NULL, brief_work, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

static void lowest_descriptor(void)
{
    int lowest = dup(0);
    long surprises = 0;
    close(lowest);
    pthread_t starter = start_thread("starter", start_threads);
    for (double end = thread_milliseconds() + 500; thread_milliseconds() < end;) {
        int fd = dup(0);
        surprises += fd != lowest || fcntl(fd, F_GETFD) != 0;
        close(fd);
    }
    is_done = true;
    pthread_join(starter, NULL);
    printf("%ld surprises\n", surprises);
}

static void shows_lock(void)
{
    if (fork() == 0) {
        struct flock lock = {.l_type = F_WRLCK};
        fcntl(open(words[0], O_RDONLY), F_GETLK, &lock);
        puts(lock.l_type == F_UNLCK ? "free" : "locked");
        exit(0);
    }
    wait(NULL);
}

/* As a program that lets only one copy of itself run. */
static void locks_itself(void)
{
    need(fcntl(open(words[0], O_RDONLY), F_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0);
    spawn((char *[]){words[0], "shows_lock", NULL}, environ);
    execl(words[0], words[0], "shows_lock", NULL);
}

static void reuses_standard_error(void)
{
    close(STDERR_FILENO);
    need(open(words[2], O_WRONLY | O_CREAT, 0600) == STDERR_FILENO && write(2, "data", 4) == 4);
    *nowhere = 1;
}

/* ---- The environment ---- */

static void shows_environment(void)
{
    char **entry = environ;
    for (; *entry; entry++)
        puts(*entry);
    const unsigned long *vector = (const unsigned long *)(entry + 1);
    while (vector[0] != AT_NULL && vector[0] != AT_PAGESZ)
        vector += 2;
    printf("pages of %lu bytes\n", vector[1]);
}

static void passes_environments(void)
{
    char *command[] = {words[0], "shows_environment", NULL};
    spawn(command, (char *[]){NULL});
    spawn(command, (char *[]){"A=1", "LD_PRELOAD=libm.so.6", "B=2", NULL});
    spawn(command, (char *[]){"LD_PRELOAD=", NULL});
}

/* Finds the largest environment that the kernel takes. */
static void fills_environment(void)
{
    enum { PIECE = 100000 };
    setrlimit(RLIMIT_STACK, &(struct rlimit){512 << 10, 512 << 10});
    char *first = memset(calloc(1, PIECE), 'a', PIECE - 1);
    char *second = memset(calloc(1, PIECE), 'b', PIECE - 1);
    size_t fits = 0;
    for (size_t step = 1 << 16; step > 0; step /= 2) {
        pid_t child;
        char *environment[] = {first, second + PIECE - 1 - (fits + step) % PIECE, NULL};
        if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environment) ==
            0)
            fits += step * (waitpid(child, NULL, 0) == child);
    }
    printf("%zu\n", fits);
}

/* ---- Signals ---- */

static void holds_address_space(void)
{
    if (vfork() == 0) { /* NOLINT(bugprone-unsafe-functions,cert-msc*) */
        syscall(SYS_nanosleep, &(struct timespec){0, 400000000}, NULL);
        syscall(SYS_exit, 0);
    }
}

static void executes_beside_vfork(void)
{
    start_thread("spawner", holds_address_space);
    work(NULL);
    execl(words[2], words[2], "works", NULL);
}

static void works(void)
{
    work(NULL);
    puts("done");
}

static void fill_queue(void)
{
    work(NULL);
    block(SIGRTMIN);
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){2000, 2000});
    while (sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0) {
    }
    work(NULL);
    work(NULL);
}

static void fills_queue(void)
{
    fill_queue();
    puts("alive");
}

static void fills_queue_with_handler(void)
{
    handle(SIGIO, count_signal, 0);
    fill_queue();
    printf("%d of SIGIO\n", seen);
}

static void fills_queue_while_blocked(void)
{
    sigset_t pending;
    block(SIGIO);
    fill_queue();
    sigpending(&pending);
    printf("%d pending\n", sigismember(&pending, SIGIO));
}

static void dies_of_sigio(void)
{
    int ends[2];
    work(NULL);
    need(pipe(ends) == 0 && fcntl(ends[0], F_SETOWN, getpid()) == 0 &&
         fcntl(ends[0], F_SETFL, O_ASYNC) == 0 && write(ends[1], "", 1) == 1);
}

static jmp_buf landing;

static void jump(int number)
{
    (void)number;
    longjmp(landing, 1);
}

static void jump_and_wait(void)
{
    static char stack[32 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    handle(SIGSEGV, jump, SA_ONSTACK);
    if (setjmp(landing) == 0)
        *nowhere = 1;
    printf("%jx\n", (uintmax_t)mask_now());
    work(NULL);
    is_done = true;
    wait_for_ever();
}

static void jumps_and_is_cancelled(void)
{
    pthread_t thread = start_thread("jumper", jump_and_wait);
    while (!is_done)
        usleep(1000);
    need(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
}

static void show_mask(int number)
{
    printf("%d under %jx\n", number, (uintmax_t)mask_now());
}

static void waits_under_mask(void)
{
    sigset_t set;
    handle(SIGUSR1, show_mask, SA_ONSTACK);
    sigfillset(&set);
    sigprocmask(SIG_SETMASK, &set, NULL);
    raise(SIGUSR1);
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigsuspend(&set);
    show_mask(0);
}

static void show_own_mask(void)
{
    show_mask(0);
}

static void blocks_faults(void)
{
    sigset_t set;
    siginfo_t info;
    block(SIGSEGV);
    signal(SIGTRAP, SIG_IGN);
    pthread_join(start_thread("heir", show_own_mask), NULL);
    spawn((char *[]){words[0], "shows_actions", NULL}, environ);
    kill(getpid(), SIGSEGV);
    sigemptyset(&set);
    sigaddset(&set, SIGSEGV);
    need(sigwaitinfo(&set, &info) == SIGSEGV);
    printf("sent by itself: %d\n", info.si_pid == getpid() && info.si_code == SI_USER);
}

static void shows_actions(void)
{
    show_mask(0);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d:%d:%x ", number,
               (action.sa_handler == SIG_DFL) + 2 * (action.sa_handler == SIG_IGN),
               action.sa_flags);
    }
    puts("");
}

/* What a fortified program calls for longjmp. It aborts unless the jump leads up the stack or
 * leaves an alternate one. */
_Noreturn void __longjmp_chk(jmp_buf place,
                             int value); /* NOLINT(*-reserved-identifier,cert-dcl*) */

static void jump_checked(int number)
{
    __longjmp_chk(landing, number);
}

static void jump_from_higher_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = ALTERNATE_SIZE}, NULL);
    handle(SIGUSR1, jump_checked, SA_ONSTACK);
    if (setjmp(landing) == 0)
        raise(SIGUSR1);
    puts("landed");
}

static void jumps_fortified(void)
{
    char stack[ALTERNATE_SIZE];
    alternate = stack;
    pthread_join(start_thread("jumper", jump_from_higher_stack), NULL);
}

/* ---- Stacks and limits ---- */

static uintptr_t handlers_frame;

static void note_frame(int number)
{
    (void)number;
    handlers_frame = (uintptr_t)__builtin_frame_address(0);
}

static void measures_handlers(void)
{
    enum { SIZE = 16 << 10 };
    alternate = aligned_alloc(4096, SIZE);
    handle(SIGUSR1, note_frame, SA_ONSTACK);
    raise(SIGUSR1);
    printf("on the thread's stack: %d\n",
           (uintptr_t)__builtin_frame_address(0) - handlers_frame < SIZE);
    for (size_t size = SIZE; size > SIZE - 100; size -= 24) {
        sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = size}, NULL);
        raise(SIGUSR1);
        printf("%zu bytes of room\n", (size_t)(handlers_frame - (uintptr_t)alternate));
    }
    memset(alternate, 1, SIZE);
    work(NULL);
    printf("untouched since: %d\n",
           alternate[0] == 1 && !memcmp(alternate, alternate + 1, SIZE - 1));
}

static void has_no_room_for_handler(void)
{
    static char stack[2048];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    handle(SIGUSR1, count_signal, SA_ONSTACK);
    works();
    fflush(stdout);
    raise(SIGUSR1);
}

static void spawn_true(void)
{
    static char *variables[3000];
    pid_t child;
    for (size_t i = 0; i + 1 < sizeof variables / sizeof *variables; i++)
        variables[i] = "A=1";
    seen = posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, variables) == 0;
}

static void spawns_on_small_stack(void)
{
    static ucontext_t outer, inner;
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, 4096, PROT_NONE);
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = pages + 4096, .ss_size = 4096};
    inner.uc_link = &outer;
    makecontext(&inner, spawn_true, 0);
    swapcontext(&outer, &inner);
    printf("%d %d\n", seen, wait(NULL) > 0);
}

static long figure_of(const char *path, const char *format)
{
    char line[512];
    long figure = 0;
    FILE *file = fopen(path, "r");
    while (fgets(line, sizeof line, file) &&
           (format ? sscanf(line, format, &figure) != 1 : ++figure)) {
    }
    fclose(file);
    return figure;
}

static void starts_many_threads(void)
{
    enum { COUNT = 2000 };
    long before = figure_of("/proc/self/maps", NULL);
    for (int i = 0; i < COUNT; i++)
        start_thread("idle", wait_for_ever);
    printf("%ld mappings for 100 threads\n",
           (figure_of("/proc/self/maps", NULL) - before) / (COUNT / 50) * 2);
    works();
}

/* The limit leaves it half a megabyte, or is that much too low. */
static void locks_memory(void)
{
    size_t size = (size_t)strtol(words[2], NULL, 10) << 10;
    need(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 << 20, 8 << 20}) == 0);
    need(mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    need(getuid() != 0 || setuid(65534) == 0);
    int result = mlockall(MCL_CURRENT | MCL_FUTURE);
    printf("%d, %d locked\n", result,
           figure_of("/proc/self/status", "VmLck: %ld") > (long)(size >> 10));
    works();
}

static void measures_itself(void)
{
    printf("%ld\n", figure_of("/proc/self/status", "VmSize: %ld"));
}

FRAME void stops_clock(void)
{
    need(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    for (volatile int i = 0; i < 100000000; i = i + 1) {
    }
    if (words[2])
        *nowhere = 1;
}

/* ---- Threads and processes ---- */

static void forks_without_handlers(void)
{
    if (_Fork() == 0)
        works();
    else
        wait(NULL);
}

static void work_at_exit(void *value)
{
    work(value);
    seen++;
}

static void set_key(void)
{
    pthread_key_t key;
    need(pthread_key_create(&key, work_at_exit) == 0 && pthread_setspecific(key, words) == 0);
}

static void works_in_destructor(void)
{
    pthread_join(start_thread("leaver", set_key), NULL);
}

static void spawns_elsewhere(void)
{
    pid_t child;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, words[2]);
    need(posix_spawn(&child, "./app", &actions, NULL, words + 2, environ) == 0 && wait(NULL) > 0);
}

static void runs_shells(void)
{
    char line[64];
    char command[512];
    snprintf(command, sizeof command, "echo \"it's $0\" $#; %s works; exit 3", words[0]);
    printf("%d\n", system(command));   /* NOLINT(cert-env33-c) */
    FILE *shell = popen(command, "r"); /* NOLINT(cert-env33-c) */
    while (fgets(line, sizeof line, shell))
        fputs(line, stdout);
    printf("%d\n", pclose(shell));
}

/* Calls through a generated function on a page that has a protection key. */
static void uses_keys(void)
{
    const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3, 0x55, 0x48,
                            0x89, 0xe5, 0xe8, 0xef, 0xff, 0xff, 0xff, 0x5d, 0xc3};
    int rights = PROT_READ | PROT_WRITE | PROT_EXEC;
    uint8_t *page = mmap(NULL, 4096, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    need(pkey_mprotect(page, 4096, rights, pkey_alloc(0, 0)) == 0);
    ((void (*)(void *, void *(*)(void *)))(page + 8))(NULL, work);
}
/* NOLINTEND(clang-analyzer-*) */

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {SCENARIO(lowest_descriptor),
                                                SCENARIO(shows_lock),
                                                SCENARIO(locks_itself),
                                                SCENARIO(reuses_standard_error),
                                                SCENARIO(shows_environment),
                                                SCENARIO(passes_environments),
                                                SCENARIO(fills_environment),
                                                SCENARIO(executes_beside_vfork),
                                                SCENARIO(works),
                                                SCENARIO(fills_queue),
                                                SCENARIO(fills_queue_with_handler),
                                                SCENARIO(fills_queue_while_blocked),
                                                SCENARIO(dies_of_sigio),
                                                SCENARIO(jumps_and_is_cancelled),
                                                SCENARIO(waits_under_mask),
                                                SCENARIO(blocks_faults),
                                                SCENARIO(shows_actions),
                                                SCENARIO(measures_handlers),
                                                SCENARIO(has_no_room_for_handler),
                                                SCENARIO(spawns_on_small_stack),
                                                SCENARIO(starts_many_threads),
                                                SCENARIO(locks_memory),
                                                SCENARIO(measures_itself),
                                                SCENARIO(stops_clock),
                                                SCENARIO(runs_shells),
                                                SCENARIO(jumps_fortified),
                                                SCENARIO(forks_without_handlers),
                                                SCENARIO(works_in_destructor),
                                                SCENARIO(spawns_elsewhere),
                                                SCENARIO(uses_keys)};
    need(count > 1);
    words = arguments;
    RUN_SCENARIO(scenarios, arguments[1]);
    return 0;
}
