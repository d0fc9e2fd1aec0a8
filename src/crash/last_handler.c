#include "crash/last_handler.h"

#include "crash/report.h"

#define KILL_PATIENCE (2 * (uint64_t)NS_PER_SECOND)

static _Atomic uint32_t last_thread;
static _Atomic uint64_t last_time;

void last_handler_note(void)
{
    atomic_store(&last_time, clock_now(CLOCK_MONOTONIC_COARSE));
    atomic_store(&last_thread, kernel_tid());
}

void last_handler_pass_kill(const struct incident *incident)
{
    uint32_t tid = atomic_load(&last_thread);
    if (incident->facts.code == SI_USER && incident->facts.sender == kernel_pid() && tid != 0 &&
        tid != kernel_tid() &&
        clock_now(CLOCK_MONOTONIC_COARSE) - atomic_load(&last_time) < KILL_PATIENCE &&
        KERNEL(SYS_tgkill, kernel_pid(), tid, incident->facts.number) == 0)
        report_await_other(KILL_PATIENCE);
}
