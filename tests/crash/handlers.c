/* Programs with a handler of their own: handlers NAME [first|last|again|reports_first].
 * With WITH_LIBRARY, the second word says when their handler is installed. */
#include <assert.h>
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "scenario.h"

#ifdef WITH_LIBRARY
#include <framewright/crash.h>
#endif

/* NOLINTBEGIN(clang-analyzer-*,misc-no-recursion,bugprone-signal-handler): faults on purpose */
typedef void handler(int number, siginfo_t *info, void *ucontext);

static const char *order = "";
static struct sigaction displaced;
static sigjmp_buf landing;
static int *page;
static volatile int zero;

static void install_library(void)
{
#ifdef WITH_LIBRARY
    fw_crash_options options = {
        sizeof options, .flags = strcmp(order, "reports_first") ? 0 : FW_CRASH_BEFORE_HANDLERS};
    need(fw_crash_install(&options, NULL) == FW_OK);
#endif
}

static void handle(int number, handler *function, unsigned flags)
{
    if (strcmp(order, "last") == 0 || strcmp(order, "again") == 0)
        install_library();
    struct sigaction action = {.sa_sigaction = function, .sa_flags = (int)(SA_SIGINFO | flags)};
    need(sigaction(number, &action, &displaced) == 0);
    if (strcmp(order, "last") != 0)
        install_library();
}

static void say(const char *text)
{
    need(write(STDOUT_FILENO, text, strlen(text)) > 0);
}

static void make_page(void)
{
    page = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

FRAME void bad_write(void)
{
    *nowhere = 1;
}

#define HANDLER(name)                                                                              \
    FRAME void name(int number __attribute__((unused)), siginfo_t *info __attribute__((unused)),   \
                    void *ucontext __attribute__((unused)))

/* As a garbage collector's: it mends faults in its page, and passes the others on. */
HANDLER(mend)
{
    if (info->si_addr == page)
        mprotect(page, 4096, PROT_READ | PROT_WRITE);
    else if (displaced.sa_flags & SA_SIGINFO)
        displaced.sa_sigaction(number, info, ucontext);
    else
        sigaction(number, &displaced, NULL);
}

FRAME void mends(void)
{
    handle(SIGSEGV, mend, 0);
    make_page();
    for (int i = 0; i < 100; i++) {
        mprotect(page, 4096, PROT_NONE);
        *(volatile int *)&errno = EDOM;
        *(volatile int *)page = i;
        need(*(volatile int *)&errno == EDOM);
    }
    say("mended\n");
}

FRAME void chains(void)
{
    mends();
    bad_write();
}

HANDLER(jump)
{
    siglongjmp(landing, 1);
}

FRAME void jumps(void)
{
    handle(SIGSEGV, jump, 0);
    for (volatile int i = 0; i < 100; i = i + 1) {
        if (sigsetjmp(landing, 1) == 0)
            bad_write();
    }
    say("jumped\n");
}

FRAME void jumps_and_aborts(void)
{
    jumps();
    abort();
}

FRAME void survives_assertion(void)
{
    handle(SIGABRT, jump, 0);
    if (sigsetjmp(landing, 1) == 0)
        assert(zero == 42);
    signal(SIGABRT, SIG_DFL);
    abort();
}

HANDLER(mend_with_room)
{
    volatile char room[1 << 20];
    for (size_t i = sizeof room; i-- > 0;)
        room[i] = 0;
    mprotect(info->si_addr, 4096, PROT_READ | PROT_WRITE);
}

FRAME void needs_room(void)
{
    handle(SIGSEGV, mend_with_room, 0);
    make_page();
    *(volatile int *)page = 1;
    say("mended\n");
}

static ucontext_t scheduler, task;

HANDLER(mend_later)
{
    if (info->si_addr == page)
        swapcontext(&task, &scheduler);
    mprotect(info->si_addr, 4096, PROT_READ | PROT_WRITE);
}

FRAME void touch_page(void)
{
    *(volatile int *)page = 1;
    say("resumed\n");
}

FRAME void switches(void)
{
    static char stack[256 << 10];
    handle(SIGSEGV, mend_later, SA_NODEFER);
    make_page();
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    task.uc_link = &scheduler;
    makecontext(&task, touch_page, 0);
    swapcontext(&scheduler, &task);
    ((volatile char *)page)[4096] = 1;
    swapcontext(&scheduler, &task);
}

FRAME void ignores(void)
{
    signal(SIGTRAP, SIG_IGN);
    execlp("sh", "sh", "-c", "kill -TRAP $$; echo ignored", NULL);
}

HANDLER(note)
{
    say("handled\n");
}

FRAME void survives_raise(void)
{
    handle(SIGSEGV, note, 0);
    raise(SIGSEGV);
}

FRAME void interrupts(void)
{
    int ends[2];
    char byte;
    handle(SIGTRAP, note, 0);
    need(pipe(ends) == 0);
    if (fork() == 0) {
        settle();
        kill(getppid(), SIGTRAP);
        settle();
        _exit(0);
    }
    close(ends[1]);
    say(read(ends[0], &byte, 1) < 0 ? "interrupted\n" : "restarted\n");
}

FRAME void returns_from_abort(void)
{
    handle(SIGABRT, note, 0);
    abort();
}

FRAME void once(void)
{
    handle(SIGSEGV, note, SA_RESETHAND);
    bad_write();
}

#define ENDS_BY(name, flags, ending)                                                               \
    HANDLER(name##_handler)                                                                        \
    {                                                                                              \
        say("handled\n");                                                                          \
        ending;                                                                                    \
    }                                                                                              \
    FRAME void name(void)                                                                          \
    {                                                                                              \
        handle(SIGSEGV, name##_handler, flags);                                                    \
        bad_write();                                                                               \
    }

FRAME void recurse(void)
{
    volatile char frame[200];
    frame[0] = 0;
    if (!zero)
        recurse();
    zero = frame[0] != 0;
}

ENDS_BY(resets, 0, signal(number, SIG_DFL))
ENDS_BY(reraises, 0, signal(number, SIG_DFL); raise(number))
ENDS_BY(reraises_at_once, SA_NODEFER, signal(number, SIG_DFL); raise(number))
ENDS_BY(kills, 0, signal(number, SIG_DFL); kill(getpid(), number))
ENDS_BY(aborts, 0, abort())
ENDS_BY(exits, 0, exit(7))
ENDS_BY(exits_at_once, 0, _exit(7))
ENDS_BY(exits_quickly, 0, quick_exit(7))
ENDS_BY(executes, 0, execlp("echo", "echo", "helper", NULL))
ENDS_BY(is_killed, 0, kill(getpid(), SIGKILL))
ENDS_BY(faults, 0, zero = *nowhere)
ENDS_BY(overflows, 0, recurse())
/* NOLINTEND(clang-analyzer-*,misc-no-recursion,bugprone-signal-handler) */

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {SCENARIO(mends),
                                                SCENARIO(chains),
                                                SCENARIO(jumps),
                                                SCENARIO(jumps_and_aborts),
                                                SCENARIO(survives_raise),
                                                SCENARIO(returns_from_abort),
                                                SCENARIO(once),
                                                SCENARIO(resets),
                                                SCENARIO(reraises),
                                                SCENARIO(reraises_at_once),
                                                SCENARIO(kills),
                                                SCENARIO(aborts),
                                                SCENARIO(exits),
                                                SCENARIO(exits_quickly),
                                                SCENARIO(executes),
                                                SCENARIO(is_killed),
                                                SCENARIO(needs_room),
                                                SCENARIO(switches),
                                                SCENARIO(ignores),
                                                SCENARIO(interrupts),
                                                SCENARIO(survives_assertion),
                                                SCENARIO(exits_at_once),
                                                SCENARIO(faults),
                                                SCENARIO(overflows)};
    need(count > 1);
    order = arguments[2] ?: order;
    RUN_SCENARIO(scenarios, arguments[1]);
    return 0;
}
