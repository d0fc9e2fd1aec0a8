#include "base/seccomp.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/proc.h"
#include "base/signals.h"

uint32_t seccomp_filter_count(void)
{
    struct proc_status status;
    if (!proc_read_status(0, kernel_tid(), &status))
        return (uint32_t)MAX(KERNEL(SYS_prctl, PR_GET_SECCOMP), 0);
    return MAX(status.seccomp_filters, status.seccomp_mode != 0);
}

/* Counts the calls that it survives. Its death leaves no core file. */
static _Noreturn void try_calls(const struct needed_call *calls, volatile size_t *survived)
{
    KERNEL(SYS_prctl, PR_SET_DUMPABLE, 0);
    for (; calls[*survived].name; ++*survived) {
        if (calls[*survived].number != SYS_rt_sigreturn) /* it cannot fail and return */
            KERNEL(calls[*survived].number, calls[*survived].first, -1, -1, -1, -1, -1);
    }
    for (;;)
        KERNEL(SYS_exit_group, 0);
}

const struct needed_call *seccomp_find_fatal(const struct needed_call *calls)
{
    if (seccomp_filter_count() == 0)
        return NULL;
    size_t *survived =
        kernel_map(MIN_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (!survived)
        return calls;
    uint64_t mask = signals_mask(SIG_SETMASK, UINT64_MAX); /* so a SIGSYS runs no handler */
    long child = KERNEL(SYS_clone, 0);
    if (child == 0)
        try_calls(calls, survived);
    while (child > 0 && KERNEL(SYS_wait4, child, NULL, __WALL) == -EINTR) {
    }
    signals_mask(SIG_SETMASK, mask);
    const struct needed_call *fatal = &calls[*survived];
    kernel_unmap(survived, MIN_PAGE_SIZE);
    return fatal->name ? fatal : NULL;
}
