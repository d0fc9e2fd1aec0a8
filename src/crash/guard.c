#include "crash/guard.h"

#include <setjmp.h>

#include "crash/requeue.h"
#include "crash/turn.h"

static struct {
    int timer;
    bool has_timer;
    uint64_t deadline;
    jmp_buf landing;
} guard;

static SIGNAL_SAFE_TLS volatile bool is_running;

bool guard_open(void)
{
    struct kernel_sigevent event = {
        {.sival_ptr = &guard}, COURIER_SIGNAL, SIGEV_THREAD_ID, (int)kernel_tid(), {0}};
    guard.has_timer = KERNEL(SYS_timer_create, CLOCK_MONOTONIC, &event, &guard.timer) == 0;
    return guard.has_timer;
}

void guard_close(void)
{
    if (guard.has_timer)
        KERNEL(SYS_timer_delete, guard.timer);
}

static void set_timer(uint64_t nanoseconds)
{
    const struct kernel_interval times[] = {{0}, kernel_interval_of(nanoseconds)};
    if (guard.has_timer)
        KERNEL(SYS_timer_settime, guard.timer, 0, times, NULL);
}

int guard_run(void (*step)(void *), void *argument, uint64_t nanoseconds)
{
    guard.deadline = clock_now(CLOCK_MONOTONIC) + nanoseconds;
    turn_extend(guard.deadline);
    int outcome = _setjmp(guard.landing);
    if (outcome == STEP_DONE) {
        is_running = true;
        set_timer(nanoseconds);
        signals_mask(SIG_SETMASK, ~(FATAL_SIGNALS | SIGNAL_BIT(COURIER_SIGNAL)));
        signals_unblock_faults();
        step(argument);
    }
    signals_mask(SIG_SETMASK, UINT64_MAX);
    is_running = false;
    return outcome;
}

bool guard_is_running(void)
{
    return is_running;
}

_Noreturn void guard_abandon(int number)
{
    signals_mask(SIG_SETMASK, UINT64_MAX);
    longjmp(guard.landing, number);
}

bool guard_take_fatal_signal(const struct incident *incident, const siginfo_t *info)
{
    if (is_running && incident_is_own(incident))
        guard_abandon(info->si_signo);
    if (is_running)
        requeue_blocked(info, incident->fault.ucontext);
    return is_running;
}

bool guard_take_signal(const siginfo_t *info)
{
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &guard)
        return false;
    if (is_running && clock_now(CLOCK_MONOTONIC) >= guard.deadline)
        guard_abandon(STEP_LATE);
    return true;
}
