#include "jit/own_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/kernel.h"

/* A program that has closed a standard stream still prints to that number. */
static long move_past_standard_streams(long fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    long moved = KERNEL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    KERNEL(SYS_close, fd);
    return moved;
}

/* An inode does not identify our descriptor: the program may open the same file, or delete it and
 * get its inode for another. So the open file also gets a mark, in a field that has no effect
 * without O_ASYNC. */
static long read_mark(long fd)
{
    return KERNEL(SYS_fcntl, fd, F_GETSIG);
}

static long set_mark(long fd)
{
    KERNEL(SYS_fcntl, fd, F_SETSIG, SIGSTKFLT);
    return read_mark(fd);
}

int own_file_open(struct own_file *file, const char *path, int flags)
{
    own_file_close(file);
    long fd = move_past_standard_streams(
        KERNEL(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOFOLLOW, 0644));
    struct stat status;
    if (fd < 0)
        return (int)fd;
    if (fstat((int)fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        KERNEL(SYS_close, fd);
        return -EINVAL;
    }
    *file = (struct own_file){fd, kernel_pid(), status.st_dev, status.st_ino, set_mark(fd)};
    return 0;
}

int own_file_append(const struct own_file *file, struct bytes bytes)
{
    return kernel_write_all((int)file->fd, bytes);
}

static bool has_descriptor(const struct own_file *file)
{
    struct stat status;
    return file->pid != 0 && fstat((int)file->fd, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode && read_mark(file->fd) == file->mark;
}

bool own_file_is_open(const struct own_file *file)
{
    return has_descriptor(file) && file->pid == kernel_pid();
}

void own_file_close(struct own_file *file)
{
    if (has_descriptor(file))
        KERNEL(SYS_close, file->fd);
    *file = (struct own_file){0};
}
