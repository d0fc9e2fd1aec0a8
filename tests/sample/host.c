/* Programs that profile themselves in a hostile state. Each writes its raw profile to standard
 * output, or the reason for a refusal to standard error. */
#include <fcntl.h>
#include <framewright/profile.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "scenario.h"
#include "spin.h"

SPINNER(work, 150)
SPINNER(brief_work, 12)

static fw_profiler *profiler;
static atomic_bool is_done;

static void start(void)
{
    fw_error error;
    fw_profiler_options options = {sizeof options,
                                   .clock = getenv("TIMER") ? FW_CLOCK_TIMER : FW_CLOCK_BEST};
    if (fw_profiler_create(&options, &profiler, &error) || fw_profiler_start(profiler, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void forbid(unsigned number, unsigned flags)
{
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 1, 0),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    need(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){4, steps}) == 0);
}

static void run_work(void)
{
    work(NULL);
}

static void work_in_thread(void)
{
    pthread_join(start_thread("worker", run_work), NULL);
}

static void set_tiny_stack(void)
{
    static char stack[2048];
    need(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
}

static void tiny_alternate_stack(void)
{
    start();
    prepare_thread = set_tiny_stack;
    work_in_thread();
}

static void filter_before(void)
{
    forbid(SYS_perf_event_open, 0);
    start();
    work_in_thread();
    need(wait(NULL) < 0);
}

static void filter_afterwards(void)
{
    start();
    forbid(SYS_perf_event_open, SECCOMP_FILTER_FLAG_TSYNC);
    work_in_thread();
}

static void filter_on_one_thread(void)
{
    static const unsigned calls[] = {SYS_prctl, SYS_getrusage, SYS_fcntl, SYS_ioctl, SYS_openat};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        forbid(calls[i], 0);
}

static void narrow_thread(void)
{
    start();
    prepare_thread = filter_on_one_thread;
    work_in_thread();
}

static void no_timers(void)
{
    forbid(SYS_timer_create, 0);
    start();
}

static void full_queue(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    start();
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){2000, 2000});
    while (sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0) {
    }
    work(NULL);
    fw_profiler_stop(profiler);
    need(signal(SIGIO, SIG_DFL) == SIG_DFL);
}

static void start_threads(void)
{
    for (pthread_t thread; !is_done; pthread_join(thread, NULL))
        need(pthread_create(&thread, NULL, brief_work, NULL) == 0);
}

static void lowest_descriptor(void)
{
    start();
    pthread_t starter = start_thread("starter", start_threads);
    int lowest = dup(0);
    for (double end = thread_milliseconds() + 400; thread_milliseconds() < end;)
        need(close(lowest) == 0 && dup(0) == lowest);
    is_done = true;
    pthread_join(starter, NULL);
    work(NULL);
}

static bool write_out(void *context, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, context) == size;
}

int main(int count, char **words)
{
    static const struct scenario scenarios[] = {
        SCENARIO(tiny_alternate_stack), SCENARIO(filter_before), SCENARIO(filter_afterwards),
        SCENARIO(narrow_thread),        SCENARIO(no_timers),     SCENARIO(full_queue),
        SCENARIO(lowest_descriptor)};
    need(count > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    RUN_SCENARIO(scenarios, words[1]);
    fw_profiler_stop(profiler);
    return fw_profiler_drain(profiler, write_out, stdout, NULL) != FW_OK;
}
