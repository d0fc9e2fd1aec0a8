#include "base/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"

enum { MAX_ERRNO = 4095 };
enum { FUTEX_SHARED_WAIT = 0, FUTEX_SHARED_WAKE = 1 };
enum { FUTEX_PRIVATE_WAIT = 128, FUTEX_PRIVATE_WAKE = 129 };
enum { MAX_INTERRUPTIONS = 1 << 16 };

long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    int saved = errno;
    long result = syscall(number, a, b, c, d, e, f);
    if (result == -1)
        result = -errno;
    errno = saved;
    return result;
}

/* rt_sigprocmask copies the new mask in before it looks at `how`, so with an invalid `how` it
 * changes nothing and tells EFAULT from EINVAL. Every sandbox and emulator allows it. */
bool kernel_page_is_readable(uint64_t address)
{
    const int invalid_how = -1;
    uint64_t page = page_start(address);
    return page != 0 && page == (uintptr_t)page &&
           KERNEL(SYS_rt_sigprocmask, invalid_how, page, NULL, KERNEL_SIGSET_SIZE) == -EINVAL;
}

bool kernel_bytes_are_readable(struct bytes bytes)
{
    uint64_t start = (uintptr_t)bytes.data;
    for (uint64_t at = page_start(start);
         at - page_start(start) < start % MIN_PAGE_SIZE + bytes.size; at += MIN_PAGE_SIZE) {
        if (!kernel_page_is_readable(at))
            return false;
    }
    return true;
}

void *kernel_map(size_t size, int protection, int flags, int fd)
{
#ifdef SYS_mmap2
    const long number = SYS_mmap2;
#else
    const long number = SYS_mmap;
#endif
    long result = KERNEL(number, NULL, size, protection, flags, fd, 0);
    return result < 0 && result >= -MAX_ERRNO ? NULL : (void *)result;
}

void *kernel_allocate(size_t size)
{
    return kernel_map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                      -1);
}

void kernel_unmap(void *pages, size_t size)
{
    KERNEL(SYS_munmap, pages, size);
}

struct bytes kernel_read_file(const char *path, void *buffer, size_t capacity)
{
    long fd = KERNEL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    long size = fd < 0 ? 0 : KERNEL(SYS_read, fd, buffer, capacity);
    if (fd >= 0)
        KERNEL(SYS_close, fd);
    return (struct bytes){buffer, (size_t)MAX(size, 0)};
}

bool kernel_file_status(const char *path, struct file_status *status)
{
    enum { BASIC_FIELDS = 0x7ff };
    struct { /* struct statx, which musl lacks */
        uint8_t before_mode[28];
        uint16_t mode, padding;
        uint64_t inode, size, before_modified[8];
        int64_t seconds;
        uint32_t nanoseconds;
        uint8_t rest[132];
    } found;
    if (KERNEL(SYS_statx, AT_FDCWD, path, 0, BASIC_FIELDS, &found) != 0)
        return false;
    *status = (struct file_status){.inode = found.inode,
                                   .size = found.size,
                                   .modified =
                                       (uint64_t)found.seconds * NS_PER_SECOND + found.nanoseconds,
                                   .mode = found.mode};
    return true;
}

int kernel_write_all(int fd, struct bytes bytes)
{
    for (size_t done = 0, interruptions = 0; done < bytes.size;) {
        long size = KERNEL(SYS_write, fd, bytes.data + done, bytes.size - done);
        if (size == -EINTR && ++interruptions < MAX_INTERRUPTIONS)
            continue;
        if (size <= 0)
            return size < 0 ? (int)size : -EIO;
        done += (size_t)size;
    }
    return 0;
}

void kernel_wait(_Atomic uint32_t *word, uint32_t value, uint64_t nanoseconds)
{
    struct kernel_interval limit = kernel_interval_of(nanoseconds);
    KERNEL(SYS_futex, word, FUTEX_PRIVATE_WAIT, value, &limit);
}

void kernel_wake_all(_Atomic uint32_t *word)
{
    KERNEL(SYS_futex, word, FUTEX_PRIVATE_WAKE, INT32_MAX);
}

int kernel_wait_shared(_Atomic uint32_t *word, uint32_t value, uint64_t nanoseconds)
{
    struct kernel_interval limit = kernel_interval_of(nanoseconds);
    return (int)KERNEL(SYS_futex, word, FUTEX_SHARED_WAIT, value, &limit);
}

void kernel_wake_shared(_Atomic uint32_t *word)
{
    KERNEL(SYS_futex, word, FUTEX_SHARED_WAKE, INT32_MAX);
}

/* qemu lacks this call, which a kernel refuses for its size. */
bool kernel_is_emulated(void)
{
    return KERNEL(SYS_set_robust_list, NULL, 0) == -ENOSYS;
}

uint64_t clock_now(clockid_t clock)
{
    if (clock == CLOCK_MONOTONIC_COARSE) { /* the vDSO reads it from memory */
        struct timespec coarse = {0};
        clock_gettime(clock, &coarse);
        return (uint64_t)coarse.tv_sec * NS_PER_SECOND + (uint64_t)coarse.tv_nsec;
    }
    struct kernel_interval now = {0};
    KERNEL(SYS_clock_gettime, clock, &now);
    return (uint64_t)(unsigned long)now.seconds * NS_PER_SECOND + (uint64_t)now.nanoseconds;
}

uint64_t auxiliary_value(unsigned long type)
{
    int saved = errno;
    uint64_t value = getauxval(type);
    errno = saved;
    return value;
}
