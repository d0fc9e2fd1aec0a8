/* Whether a seccomp filter that is in force would kill for a system call. */
#ifndef BASE_SECCOMP_H
#define BASE_SECCOMP_H

#include <stddef.h>
#include <stdint.h>

struct needed_call {
    const char *name; /* NULL ends a list */
    long number;
    long first; /* its first argument, or ANY_ARGUMENT */
};

enum { ANY_ARGUMENT = -1 };

#define NEEDED_CALL(name) {#name, SYS_##name, ANY_ARGUMENT}

/* Changes whenever the calling thread gains a filter. 0 if it has none. */
uint32_t seccomp_filter_count(void);

/* The first of the calls that the calling thread's filters kill for, or NULL. A filter cannot be
 * read back, so a child process tries each call with arguments that make it fail. The program gets
 * no SIGCHLD for that child, and `wait` does not see it. */
const struct needed_call *seccomp_find_fatal(const struct needed_call *calls);

#endif
