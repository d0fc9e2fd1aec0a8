/* System calls for signal context. They bypass libc's wrappers, which programs and allocators
 * interpose and which may be cancellation points, and they leave errno alone. */
#ifndef BASE_KERNEL_H
#define BASE_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#include "base/reader.h"

enum { NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000, KERNEL_SIGSET_SIZE = 8 };

/* Returns the call's result, or a negated errno value. */
long kernel_call(long number, long a, long b, long c, long d, long e, long f);

#define KERNEL(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                               \
    kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Whether the page that holds `address` can be read. */
bool kernel_page_is_readable(uint64_t address);
bool kernel_bytes_are_readable(struct bytes bytes);

/* mmap, with NULL for failure. */
void *kernel_map(size_t size, int protection, int flags, int fd);

/* Zeroed, private, writable pages, or NULL. */
void *kernel_allocate(size_t size);
void kernel_unmap(void *pages, size_t size);

/* What one read gives of a file: its start, or nothing. */
struct bytes kernel_read_file(const char *path, void *buffer, size_t capacity);

struct file_status {
    uint64_t inode, size;
    uint64_t modified; /* Unix time, in nanoseconds */
    unsigned mode;
};

/* False if the path leads nowhere. It opens no descriptor. */
bool kernel_file_status(const char *path, struct file_status *status);

/* 0, or a negated errno value. */
int kernel_write_all(int fd, struct bytes bytes);

/* Sleeps while `*word` is `value`, for at most that long, and perhaps less. */
void kernel_wait(_Atomic uint32_t *word, uint32_t value, uint64_t nanoseconds);
void kernel_wake_all(_Atomic uint32_t *word);

/* The same for a word that processes share. The first returns 0 or a negated errno value. */
int kernel_wait_shared(_Atomic uint32_t *word, uint32_t value, uint64_t nanoseconds);
void kernel_wake_shared(_Atomic uint32_t *word);

/* Whether this process is a guest of qemu. */
bool kernel_is_emulated(void);

/* What prlimit64 takes. */
struct kernel_limit {
    uint64_t soft, hard;
};

/* The kernel's struct timespec. */
struct kernel_interval {
    long seconds, nanoseconds;
};

static inline struct kernel_interval kernel_interval_of(uint64_t nanoseconds)
{
    return (struct kernel_interval){(long)(nanoseconds / NS_PER_SECOND),
                                    (long)(nanoseconds % NS_PER_SECOND)};
}

static inline uint32_t kernel_pid(void)
{
    return (uint32_t)KERNEL(SYS_getpid);
}

static inline uint32_t kernel_tid(void)
{
    return (uint32_t)KERNEL(SYS_gettid);
}

/* In nanoseconds; 0 if the clock does not exist. Unlike libc it never reads the time stamp counter,
 * which the program may have turned off. */
uint64_t clock_now(clockid_t clock);

static inline uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static inline struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / NS_PER_SECOND),
                             (long)(nanoseconds % NS_PER_SECOND)};
}

/* As getauxval, but errno is preserved. */
uint64_t auxiliary_value(unsigned long type);

#endif
