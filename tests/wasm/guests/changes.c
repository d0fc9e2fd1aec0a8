/* Changes the current folder as its argument says, and prints whether that worked. A second run on
 * the same files would print something else. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static long size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (long)status.st_size : -1;
}

static int open_log(void)
{
    int fd = open("log", O_WRONLY);
    if (fd < 0)
        _exit(2);
    return fd;
}

static int append(void)
{
    return write(open("log", O_WRONLY | O_APPEND), "more\n", 5) != 5;
}

/* The test gives the file a hard link, a symbolic link, and a second --dir that leads to it. */
static int append_through_each_name(void)
{
    return append() || size_of("inner/hard") != 10 || size_of("soft") != 10 ||
           size_of("/alias/hard") != 10;
}

static int change(const char *how)
{
    const struct timespec times[] = {{1, 0}, {1, 0}};
    switch (*how) {
    case 'a':
        return append();
    case 'c':
        return open("new", O_WRONLY | O_CREAT | O_EXCL, 0644) < 0;
    case 'e':
        return open("log", O_WRONLY | O_TRUNC) < 0;
    case 'f':
        return futimens(open_log(), times);
    case 'g':
        return posix_fallocate(open_log(), 0, 100);
    case 'h':
        return link("log", "new");
    case 'm':
        return mkdir("new", 0755);
    case 'n':
        return append_through_each_name();
    case 'o':
        return rmdir("empty");
    case 'p':
        return pwrite(open_log(), "x", 1, 7) != 1;
    case 'r':
        return rename("log", "new");
    case 's':
        return symlink("log", "new");
    case 't':
        return utimensat(AT_FDCWD, "log", times, 0);
    case 'u':
        return unlink("log");
    case 'z':
        return ftruncate(open_log(), 1);
    default:
        return size_of("log") != 5;
    }
}

int main(int count, char **arguments)
{
    printf("before: %ld\n", size_of("log"));
    int has_failed = count != 2 || change(arguments[1]) != 0;
    printf("after: %ld\n", size_of("log"));
    return has_failed;
}
