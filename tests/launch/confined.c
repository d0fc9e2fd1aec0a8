/* Programs that confine or disguise themselves: confined HOW [ARGUMENT...]. After that each one
 * executes the arguments, or else works, and crashes if CRASH is set. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "scenario.h"

static bool must_crash;

FRAME void serve(void)
{
    for (volatile int i = 0; i < 100000000; i = i + 1) {
    }
    if (must_crash)
        *nowhere = 1;
}

static void install(struct sock_filter *steps, unsigned short count)
{
    need(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){count, steps}) == 0);
}

static void forbid(unsigned number)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    install(steps, sizeof steps / sizeof *steps);
}

static void forbids_perf(void)
{
    forbid(SYS_perf_event_open);
}

static void forbids_timers(void)
{
    forbid(SYS_timer_create);
}

/* A signal that arrives kills it, even if the handler makes no call. */
static void forbids_sigreturn(void)
{
    serve();
    forbid(SYS_rt_sigreturn);
}

static void do_nothing(int number)
{
    (void)number;
}

static void forbids_masks(void)
{
    struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_ONSTACK};
    need(sigaction(SIGUSR1, &action, NULL) == 0);
    forbid(SYS_rt_sigprocmask);
    need(kill(getpid(), SIGUSR1) == 0 && puts("handled") > 0);
    exit(0);
}

/* As Python's ctypes calls it. */
static void is_strict_by_handle(void)
{
    int (*control)(int, ...) = (int (*)(int, ...))dlsym(dlopen("libc.so.6", RTLD_NOW), "prctl");
    need(control(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0) == 0);
    serve();
    syscall(SYS_exit, 0);
}

static void is_strict(void)
{
    serve();
    need(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    serve();
    syscall(SYS_exit, 0);
}

static void enters_jail(void)
{
    start_thread("idle", wait_for_ever);
    need(chroot("jail") == 0 && chdir("/") == 0);
}

static void serve_and_exit(void)
{
    settle();
    serve();
    exit(0);
}

static void ends_main_thread(void)
{
    start_thread("heir", serve_and_exit);
    pthread_exit(NULL);
}

static void unpacks_library(void)
{
    void *library = dlopen("./plugin.so", RTLD_NOW);
    need(library && unlink("plugin.so") == 0);
    settle();
    settle();
    ((void (*)(void))dlsym(library, "enter"))();
}

int main(int count, char **words)
{
    static const struct scenario scenarios[] = {
        SCENARIO(forbids_perf),    SCENARIO(forbids_timers), SCENARIO(forbids_sigreturn),
        SCENARIO(is_strict),       SCENARIO(enters_jail),    SCENARIO(ends_main_thread),
        SCENARIO(unpacks_library), SCENARIO(forbids_masks),  SCENARIO(is_strict_by_handle)};
    RUN_SCENARIO(scenarios, count > 1 ? words[1] : "");
    if (count > 2)
        need(execvp(words[2], words + 2) == 0);
    must_crash = getenv("CRASH");
    pthread_join(start_thread("server", serve), NULL);
    puts("served");
    return 0;
}

#ifdef __SANITIZE_ADDRESS__
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
#endif
