/* The judge of seccomp filters against the kernel, on random filters. */
#include "launch/seccomp_filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/random.h"
#include "support/test.h"

enum { ROUNDS = 400, STEPS = 14, PROLOGUE = 3 };

static const struct needed_call calls[] = {NEEDED_CALL(getppid), {0}};

static struct sock_filter random_step(uint64_t *seed, unsigned left, bool reads_arguments)
{
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    static const uint32_t ends[] = {SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO | 1, SECCOMP_RET_TRAP,
                                    SECCOMP_RET_KILL_PROCESS};
    uint32_t near = SYS_getppid - 2 + (uint32_t)random_below(seed, 5);
    switch (left == 0 ? 0 : random_below(seed, 7)) {
    case 0:
        return (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, ends[random_below(seed, 4)]);
    case 1:
        return (struct sock_filter)BPF_STMT(
            BPF_LD | BPF_W | BPF_ABS, (uint32_t)random_below(seed, reads_arguments ? 8 : 2) * 4);
    case 2:
        return (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, near);
    default:
        return (struct sock_filter)BPF_JUMP(BPF_JMP | tests[random_below(seed, 4)] | BPF_K, near,
                                            (uint8_t)random_below(seed, left),
                                            (uint8_t)random_below(seed, left));
    }
}

static bool kernel_kills(struct sock_filter *steps, long argument)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        signal(SIGSYS, SIG_DFL);
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){STEPS, steps}) != 0)
            _exit(1);
        syscall(SYS_getppid, argument, argument);
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || WTERMSIG(status) == SIGSYS);
    return status != 0;
}

static void a_filter_that_passes_never_kills_and_the_verdict_on_numbers_is_exact(void **state)
{
    (void)state;
    uint64_t seed = 1;
    unsigned killed = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        bool reads_arguments = round % 2;
        struct sock_filter steps[STEPS] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
                                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
        for (unsigned i = PROLOGUE; i < STEPS; i++)
            steps[i] = random_step(&seed, STEPS - 1 - i, reads_arguments);
        bool is_fatal =
            seccomp_filter_find_fatal((struct bytes){(const uint8_t *)steps, sizeof steps}, calls);
        bool kills = kernel_kills(steps, SYS_getppid - 2 + round % 5);
        assert_true(reads_arguments ? is_fatal || !kills : is_fatal == kills);
        killed += kills;
    }
    assert_in_range(killed, ROUNDS / 4, 3 * ROUNDS / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_that_passes_never_kills_and_the_verdict_on_numbers_is_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
