/* The library that `record` and `catch` preload. It stands in for a few of libc's functions, to
 * reach each thread and child as it starts and to stay out of the program's sight. It owns no
 * descriptor and prints nothing: its supervisor does such work, through a channel. */
#ifndef PRELOAD_AGENT_H
#define PRELOAD_AGENT_H

#include "capture/channel.h"

#define INTERPOSER __attribute__((visibility("default")))

/* A library may have a variable with a name such as `sigset`, which a stand-in would displace. With
 * libc's version and no default one, a stand-in is found only by those who mean libc's function. */
#define ONLY_FOR_LIBC(name) __asm__(".symver " #name ", " #name "@" LIBC_BASE_VERSION ", remove")

/* The functions that it stands in for and needs itself. */
#define FOR_EACH_NEXT(X)                                                                           \
    X(_exit)                                                                                       \
    X(_Fork)                                                                                       \
    X(__longjmp_chk)                                                                               \
    X(__ppoll_chk)                                                                                 \
    X(dlopen)                                                                                      \
    X(epoll_pwait)                                                                                 \
    X(epoll_pwait2)                                                                                \
    X(execve)                                                                                      \
    X(execveat)                                                                                    \
    X(execvpe)                                                                                     \
    X(fexecve)                                                                                     \
    X(kill)                                                                                        \
    X(mlockall)                                                                                    \
    X(popen)                                                                                       \
    X(posix_spawn)                                                                                 \
    X(posix_spawnp)                                                                                \
    X(ppoll)                                                                                       \
    X(prctl)                                                                                       \
    X(pselect)                                                                                     \
    X(pthread_cancel)                                                                              \
    X(pthread_create)                                                                              \
    X(pthread_sigmask)                                                                             \
    X(sigaction)                                                                                   \
    X(siglongjmp)                                                                                  \
    X(signal)                                                                                      \
    X(sigprocmask)                                                                                 \
    X(sigqueue)                                                                                    \
    X(sigset)                                                                                      \
    X(sigsuspend)                                                                                  \
    X(syscall)                                                                                     \
    X(system)                                                                                      \
    X(sysv_signal)                                                                                 \
    X(thrd_create)

enum next_function {
#define AS_CONSTANT(name) NEXT_##name,
    FOR_EACH_NEXT(AS_CONSTANT)
#undef AS_CONSTANT
        NEXT_COUNT
};

/* The function that the program would have called. They are looked up at the start, because dlsym
 * is safe neither in a signal handler nor after vfork. */
void *agent_next(enum next_function function);

/* libc's. */
typedef void *dlsym_function(void *handle, const char *name);
dlsym_function *agent_dlsym(void);

#define NEXT(name) ((__typeof__(&(name)))agent_next(NEXT_##name))

/* One process can be under both commands. */
enum supervisor { RECORDER, CATCHER, SUPERVISOR_COUNT };

extern struct agent {
    struct channel channels[SUPERVISOR_COUNT]; /* without memory if there is no such supervisor */
    const char *path;                          /* as LD_PRELOAD had it */
    atomic_bool has_withdrawn; /* for a seccomp filter; it makes no system call of its own now */
    atomic_bool is_in_landlock;
} agent;

/* NULL unless that supervisor is there to be asked. */
const struct channel *agent_channel(enum supervisor supervisor);

/* It goes on after `catch` has ended. */
static inline bool agent_is_catching(void)
{
    return agent.channels[CATCHER].memory && !atomic_load(&agent.has_withdrawn);
}

/* A child of vfork shares our memory, but has its own handlers and its own alternate stack. */
bool agent_is_in_vfork_child(void);

/* Sets errno from the result of KERNEL, and returns what libc would. */
int agent_libc_result(long result);

#endif
