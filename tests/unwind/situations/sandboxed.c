/* The first walks, in a process that any system call but the documented ones kills. */
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "situation.h"

#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

#define FILTER(...)                                                                                \
    {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), ALLOW(exit_group),     \
     ALLOW(seccomp), __VA_ARGS__, BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)}

static void install(struct sock_filter *filter, size_t size)
{
    struct sock_fprog program = {(unsigned short)(size / sizeof *filter), filter};
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
}

static NOINLINE void walk(void)
{
    void *pcs[MAX_FRAMES];
    CHECK(has_frame(pcs, fw_backtrace(pcs, MAX_FRAMES), RETURN_ADDRESS()));
}

/* Its registers lead to memory that is no stack and no module. */
static void walk_wild_context(void)
{
    void *pcs[MAX_FRAMES];
    ucontext_t context = {0};
    char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CONTEXT_PC(&context) = CONTEXT_SP(&context) = (intptr_t)page;
    CHECK(fw_backtrace_context(&context, pcs, MAX_FRAMES) == 1);
}

int main(void)
{
    struct sock_filter documented[] =
        FILTER(ALLOW(rt_sigprocmask), ALLOW(gettid), ALLOW(getpid), ALLOW(mmap));
    struct sock_filter nothing[] = FILTER(ALLOW(exit));
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    install(documented, sizeof documented);
    CHECK_WHOLE_THROUGH(RETURN_ADDRESS());
    walk_wild_context();
    walk();
    /* A warm walk through tables, on the thread's own stack, makes none at all. */
    install(nothing, sizeof nothing);
    walk();
    _exit(0);
}
