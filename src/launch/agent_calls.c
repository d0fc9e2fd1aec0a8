#include "launch/agent_calls.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#define PRCTL_CALL(option) {"prctl", SYS_prctl, option}

#ifdef SYS_access
#define ACCESS_CALL NEEDED_CALL(access)
#else
#define ACCESS_CALL NEEDED_CALL(faccessat)
#endif

#ifdef SYS_mmap2
#define FILE_CALLS NEEDED_CALL(mmap2), NEEDED_CALL(fstatat64)
#else
#define FILE_CALLS NEEDED_CALL(mmap), NEEDED_CALL(newfstatat)
#endif

/* The dynamic linker of a new program opens, reads and closes files too. */
#define COMMON_CALLS                                                                               \
    NEEDED_CALL(rt_sigreturn), NEEDED_CALL(rt_sigprocmask), NEEDED_CALL(rt_sigaction),             \
        NEEDED_CALL(rt_sigtimedwait), NEEDED_CALL(rt_tgsigqueueinfo), NEEDED_CALL(sigaltstack),    \
        NEEDED_CALL(tgkill), NEEDED_CALL(futex), NEEDED_CALL(getpid), NEEDED_CALL(gettid),         \
        NEEDED_CALL(getuid), NEEDED_CALL(geteuid), NEEDED_CALL(getgid), NEEDED_CALL(getegid),      \
        NEEDED_CALL(clock_gettime), NEEDED_CALL(timer_create), NEEDED_CALL(timer_settime),         \
        NEEDED_CALL(timer_delete), NEEDED_CALL(prlimit64), NEEDED_CALL(readlinkat),                \
        NEEDED_CALL(statx), NEEDED_CALL(munmap), NEEDED_CALL(madvise), NEEDED_CALL(munlock),       \
        NEEDED_CALL(set_robust_list), NEEDED_CALL(uname), NEEDED_CALL(getcwd), ACCESS_CALL,        \
        FILE_CALLS, PRCTL_CALL(PR_GET_NAME), PRCTL_CALL(PR_GET_SECCOMP)

const struct needed_call calls_when_recording[] = {
    COMMON_CALLS, NEEDED_CALL(sched_yield), NEEDED_CALL(fcntl), {0}};

const struct needed_call calls_when_catching[] = {
    COMMON_CALLS,          NEEDED_CALL(rt_sigqueueinfo), NEEDED_CALL(openat),
    NEEDED_CALL(read),     NEEDED_CALL(close),           NEEDED_CALL(getdents64),
    NEEDED_CALL(mprotect), NEEDED_CALL(nanosleep),       {0}};
