/* A program that confines itself has listed the system calls and files that it needs, and not ours.
 * libc has no functions for seccomp and Landlock, so they are reached through these two. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "preload/agent.h"
#include "preload/masks.h"
#include "preload/signal_stack.h"
#include "preload/signals.h"
#include "sample/sampler.h"

enum { LANDLOCK_RESTRICT_CALL = 446 }; /* on every architecture */

static void withdraw(void)
{
    if (agent.channels[RECORDER].memory)
        sampler_detach_all();
    masks_expose();
    masks_stop_hiding();
    signals_withdraw();
    signal_stack_leave();
    atomic_store(&agent.has_withdrawn, true);
}

/* `filter` is NULL for strict mode. Without a supervisor to judge it, any filter is too much. */
static NOINLINE void meet_filter(const struct sock_fprog *filter)
{
    struct request_record request = {.kind = REQUEST_FILTER};
    if (filter)
        request.data =
            (struct bytes){(const uint8_t *)filter->filter, filter->len * sizeof *filter->filter};
    if (!agent.path || atomic_load(&agent.has_withdrawn) || request.data.size > MAX_REQUEST_DATA)
        return;
    bool may_stay = true;
    for (enum supervisor each = 0; each < SUPERVISOR_COUNT; each++) {
        struct answer answer = {0};
        if (agent.channels[each].memory)
            may_stay &= channel_ask(&agent.channels[each], request, &answer) && answer.result == 1;
    }
    if (!may_stay)
        withdraw();
}

/* Libraries make calls that must fail, to learn what the kernel supports. */
static void see_prctl(long option, long mode, long filter)
{
    if (option == PR_SET_SECCOMP && mode == SECCOMP_MODE_STRICT)
        meet_filter(NULL);
    else if (option == PR_SET_SECCOMP && mode == SECCOMP_MODE_FILTER && filter != 0)
        meet_filter(pointer_at((unsigned long)filter));
}

/* With a fixed number of arguments, both can end in a tail call. */
INTERPOSER int stand_in_for_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
int stand_in_for_prctl(int option, long a, long b, long c, long d)
{
    see_prctl(option, a, b);
    return NEXT(prctl)(option, a, b, c, d);
}

INTERPOSER long stand_in_for_syscall(long number, long a, long b, long c, long d, long e,
                                     long f) __asm__("syscall");
long stand_in_for_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_execve)
        return execve((const char *)a, (char *const *)b, (char *const *)c);
    if (number == SYS_execveat)
        return execveat((int)a, (const char *)b, (char *const *)c, (char *const *)d, (int)e);
    if (number == SYS_prctl)
        see_prctl((int)a, b, c);
    else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT && (int)b == 0 && c == 0)
        meet_filter(NULL);
    else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER && c != 0)
        meet_filter(pointer_at((unsigned long)c));
    else if (number == LANDLOCK_RESTRICT_CALL)
        atomic_store(&agent.is_in_landlock, true);
    return NEXT(syscall)(number, a, b, c, d, e, f);
}

/* Python's ctypes and Java's JNA ask libc's own handle for a function, and so would pass us by. */
static NOINLINE void *find_stand_in(void *handle, const char *name)
{
    void *found = agent_dlsym()(handle, name);
    if (found == agent_next(NEXT_prctl))
        return stand_in_for_prctl;
    if (found == agent_next(NEXT_syscall))
        return stand_in_for_syscall;
    return found == agent_next(NEXT_mlockall) ? (void *)mlockall : found;
}

/* The usual way ends in a tail call, because libc searches as its caller says. */
INTERPOSER void *dlsym(void *restrict handle, const char *restrict name)
{
    if (agent.path && handle != RTLD_DEFAULT && handle != RTLD_NEXT)
        return find_stand_in(handle, name);
    return agent_dlsym()(handle, name);
}
