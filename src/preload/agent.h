/* The library that `record` and `catch` preload. It stands in for a few of libc's functions, to
 * reach each thread and child as it starts and to stay out of the program's sight. */
#ifndef PRELOAD_AGENT_H
#define PRELOAD_AGENT_H

#include <stdbool.h>

#define INTERPOSER __attribute__((visibility("default")))

/* The functions that it stands in for and needs itself. */
#define FOR_EACH_NEXT(X)                                                                           \
    X(_exit)                                                                                       \
    X(execve)                                                                                      \
    X(execvpe)                                                                                     \
    X(fexecve)                                                                                     \
    X(popen)                                                                                       \
    X(posix_spawn)                                                                                 \
    X(posix_spawnp)                                                                                \
    X(pthread_cancel)                                                                              \
    X(pthread_create)                                                                              \
    X(pthread_sigmask)                                                                             \
    X(signal)                                                                                      \
    X(sigprocmask)                                                                                 \
    X(system)                                                                                      \
    X(sysv_signal)                                                                                 \
    X(sigaction)                                                                                   \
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

#define NEXT(name) ((__typeof__(&(name)))agent_next(NEXT_##name))

bool agent_is_recording(void);

/* It goes on after `catch` has ended. */
bool agent_is_catching(void);

/* Whether the command that started it is still there for new children. */
bool agent_is_wanted(void);

/* Tells that command something for its user, in two texts. Signal-safe. */
void agent_note(const char *subject, const char *remark);

#endif
