/* Signal handlers, and the faults that they recover from. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "actions.h"

enum { PAGE = 4096 };

_Thread_local unsigned nested_signals_left;

static struct plan plans[NSIG];

/* The fault that this thread is committing. Without a page, the handler cannot repair it. */
static _Thread_local struct {
    volatile int signal;
    char *volatile page;
} committing;

static void follow_plan(int signal)
{
    struct plan plan = plans[signal];
    bool is_fault = committing.signal == signal;
    bool must_jump = is_fault && !committing.page;
    const int anew = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
    if (is_fault && committing.page &&
        mmap(committing.page, PAGE, PROT_READ, anew, -1, 0) == MAP_FAILED)
        must_jump = true;
    committing.signal = 0;

    say("handling %d on %s with mask %llx", signal, name_of_stack(&plan), current_mask());
    show_alternate_stack();
    burn(plan.burn);
    if (plan.nested != 0 && nested_signals_left > 0) {
        nested_signals_left--;
        send_signal(plan.nested, BY_RAISE, false);
    }
    if (plan.leaving == BY_LONGJMP)
        _longjmp(landing->plain, 1);
    if (plan.leaving == BY_SIGLONGJMP || must_jump)
        siglongjmp(landing->with_mask, 1);
}

static void follow_plan_with_info(int signal, siginfo_t *info, void *context)
{
    const ucontext_t *interrupted = context;
    say("signal %d has code %d and interrupts mask %llx", info->si_signo, info->si_code,
        bits_of(&interrupted->uc_sigmask));
    if (info->si_code <= 0)
        say("it is %s own, with value %d", info->si_pid == getpid() ? "our" : "not our",
            info->si_code == SI_QUEUE ? info->si_value.sival_int : 0);
    else if (committing.page)
        say("it is %s the page", info->si_addr == committing.page ? "at" : "not at");
    follow_plan(signal);
}

static const char *name_of_handler(void (*handler)(int))
{
    if (handler == SIG_DFL)
        return "the default";
    if (handler == SIG_IGN)
        return "ignored";
    if (handler == follow_plan)
        return "plain";
    return (uintptr_t)handler == (uintptr_t)follow_plan_with_info ? "with info" : "a stranger's";
}

static void show_action(int signal, const struct sigaction *action)
{
    const unsigned known = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESETHAND | SA_RESTART;
    say("signal %d: %s, flags %x, mask %llx", signal, name_of_handler(action->sa_handler),
        (unsigned)action->sa_flags & known, bits_of(&action->sa_mask));
}

bool has_handler(int signal)
{
    struct sigaction action;
    sigaction(signal, NULL, &action);
    return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void install(int signal, int flags, uint64_t mask, struct plan plan)
{
    struct sigaction action = {
        .sa_handler = follow_plan, .sa_mask = set_of(mask), .sa_flags = flags};
    struct sigaction before;
    if (flags & SA_SIGINFO)
        action.sa_sigaction = follow_plan_with_info;
    plans[signal] = plan;
    sigaction(signal, &action, &before);
    show_action(signal, &before);
}

void install_by_signal(int number, struct plan plan)
{
    plans[number] = plan;
    dispose(number, follow_plan);
}

void dispose(int number, void (*disposition)(int))
{
    say("it was %s", name_of_handler(signal(number, disposition)));
}

void show_actions(void)
{
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) != 0)
            say("signal %d is libc's", signal);
        else if (action.sa_handler != SIG_DFL)
            show_action(signal, &action);
    }
}

static char *map_bad_page(enum fault fault)
{
    if (fault == PROTECTED_PAGE)
        return mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int empty = memfd_create("empty", 0);
    char *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, empty, 0);
    close(empty);
    return page;
}

static int overflow(int depth) /* NOLINT(misc-no-recursion): on purpose */
{
    volatile char frame[256] = {1};
    return depth < INT32_MAX ? overflow(depth + 1) + frame[0] : 0;
}

static bool can_take(int signal, enum fault fault)
{
    struct sigaction action;
    stack_t stack;
    sigaction(signal, NULL, &action);
    sigaltstack(NULL, &stack);
    bool has_stack = (action.sa_flags & SA_ONSTACK) && !(stack.ss_flags & SS_DISABLE);
    return has_handler(signal) && !(current_mask() & BIT(signal)) &&
           (fault != STACK_OVERFLOW || has_stack);
}

void commit_fault(enum fault fault, bool may_die)
{
    static const int signals[] = {[PROTECTED_PAGE] = SIGSEGV,
                                  [PAGE_PAST_FILE] = SIGBUS,
                                  [TRAP] = SIGILL,
                                  [STACK_OVERFLOW] = SIGSEGV};
    if (!may_die && !can_take(signals[fault], fault))
        return;
    committing.page = fault == TRAP || fault == STACK_OVERFLOW ? NULL : map_bad_page(fault);
    committing.signal = signals[fault];
    if (fault == TRAP)
        __builtin_trap();
    say("went on with %d", committing.page ? *(volatile char *)committing.page : overflow(0));
}

static volatile sig_atomic_t own_ticks;

static void count_tick(int signal)
{
    (void)signal;
    own_ticks++;
}

void profile_oneself(void)
{
    sigset_t set = set_of(BIT(SIGPROF));
    sigset_t before;
    struct itimerval earlier;
    own_ticks = 0;
    signal(SIGPROF, count_tick);
    pthread_sigmask(SIG_UNBLOCK, &set, &before);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, &earlier);
    while (own_ticks < 2) {
    }
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    signal(SIGPROF, SIG_IGN); /* which discards a last tick */
    signal(SIGPROF, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    say("the timer ticked; its interval had been %ld", (long)earlier.it_interval.tv_usec);
}
