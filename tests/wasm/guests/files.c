/* Uses the file interface in the current folder, and prints what comes of each call. Built for WASI
 * it must print what it prints natively. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define NAMED(number) errno == (number) ? #number:

static long show(const char *call, long result)
{
    if (result >= 0)
        printf("%s = %ld\n", call, result);
    else
        // NOLINTBEGIN(clang-analyzer-unix.Errno): it takes a call that succeeds to be negative
        printf("%s: %s\n", call,
               NAMED(ENOENT) NAMED(EEXIST) NAMED(ENOTDIR) NAMED(EISDIR) NAMED(ENOTEMPTY)
                   NAMED(EBADF) NAMED(ELOOP) NAMED(EINVAL) "another error");
    // NOLINTEND(clang-analyzer-unix.Errno)
    return result;
}

#define SHOW(call) show(#call, (long)(call))
#define OPEN(...) show(#__VA_ARGS__, (fd = open(__VA_ARGS__)) < 0 ? -1 : 0)

static void show_status(const char *path)
{
    struct stat status;
    if (SHOW(lstat(path, &status)) == 0)
        printf("%s: file %d, link %d, %ld bytes, %ld names\n", path, S_ISREG(status.st_mode),
               S_ISLNK(status.st_mode), (long)status.st_size, (long)status.st_nlink);
}

static void use_contents(void)
{
    char text[32] = "";
    int fd;
    OPEN("data", O_RDONLY);
    OPEN("data", O_RDWR | O_CREAT | O_EXCL, 0644);
    if (fd < 0)
        return;
    SHOW(writev(fd, (struct iovec[]){{"one ", 4}, {"", 0}, {"two three", 9}}, 3));
    SHOW(pwrite(fd, "TWO", 3, 4));
    SHOW(lseek(fd, -5, SEEK_CUR));
    SHOW(read(fd, text, sizeof text));
    SHOW(pread(fd, text + 5, 7, 0));
    SHOW(lseek(fd, -99, SEEK_END));
    SHOW(ftruncate(fd, 7) | fsync(fd) | fdatasync(fd) | posix_fadvise(fd, 0, 7, POSIX_FADV_RANDOM));
    SHOW(posix_fallocate(fd, 0, 9));
    SHOW(fcntl(fd, F_SETFL, O_APPEND));
    SHOW((fcntl(fd, F_GETFL) & (O_APPEND | O_ACCMODE)) == (O_APPEND | O_RDWR));
    SHOW(lseek(fd, 0, SEEK_SET) + write(fd, "end", 3));
    SHOW(futimens(fd, (struct timespec[]){{1000, 5}, {2000, 6}}));
    SHOW(utimensat(AT_FDCWD, "data", (struct timespec[]){{3000, 7}, {2000, 6}}, 0));
    struct stat status;
    SHOW(fstat(fd, &status));
    printf("%s %ld %ld.%ld\n", text, (long)status.st_atim.tv_sec, (long)status.st_mtim.tv_sec,
           status.st_mtim.tv_nsec);
    SHOW(isatty(fd) + close(fd));
    SHOW(close(fd));
    OPEN("data", O_RDWR | O_CREAT | O_EXCL, 0644);
    OPEN("data", O_RDONLY);
    SHOW(write(fd, "x", 1));
    show_status("data");
    OPEN("data", O_WRONLY | O_TRUNC);
    show_status("data");
}

static void use_names(void)
{
    char text[32] = "";
    int fd;
    SHOW(mkdir("folder", 0755) | mkdir("folder/inner/", 0755));
    SHOW(mkdir("folder", 0755));
    SHOW(link("data", "folder/second") | symlink("../data", "folder/link"));
    SHOW(readlink("folder/link", text, sizeof text));
    SHOW(readlink("data", text, sizeof text));
    show_status("folder/link");
    show_status("folder/inner/../second");
    OPEN("folder/link", O_RDONLY);
    OPEN("folder/link", O_RDONLY | O_NOFOLLOW);
    OPEN("data", O_RDONLY | O_DIRECTORY);
    OPEN("folder", O_WRONLY);
    SHOW(rename("folder/second", "folder/inner/third"));
    SHOW(rmdir("folder/inner"));
    SHOW(unlink("folder/inner"));
    SHOW(unlink("data/"));
    SHOW(unlink("folder/inner/third") | rmdir("folder/inner") | unlink("folder/link"));
    show_status("data");
    puts(text);
}

static void list_folder(void)
{
    char name[300];
    for (int i = 0; i < 500; i++) {
        snprintf(name, sizeof name, "folder/%0*d", 1 + i % 200, i);
        close(open(name, O_CREAT | O_WRONLY, 0644));
    }
    DIR *folder = opendir("folder");
    for (int round = 0; folder && round < 2; round++, rewinddir(folder)) {
        long count = 0;
        long sum = 0;
        for (const struct dirent *entry; (entry = readdir(folder)); count++)
            sum += entry->d_type == DT_REG ? strtol(entry->d_name, NULL, 10) : 0;
        printf("%ld entries, sum %ld\n", count, sum);
    }
    if (folder)
        closedir(folder);
}

static void use_the_rest(void)
{
    struct timespec before;
    struct timespec after;
    unsigned char random[300] = {0};
    SHOW(clock_getres(CLOCK_MONOTONIC, &before) | clock_gettime(CLOCK_MONOTONIC, &before));
    SHOW(usleep(30000) | clock_gettime(CLOCK_MONOTONIC, &after));
    SHOW((after.tv_sec - before.tv_sec) * 1000000000LL + after.tv_nsec - before.tv_nsec >=
         30000000);
    SHOW(time(NULL) > 1700000000);
    SHOW(getentropy(random, 256) == 0 && memcmp(random, random + 256, 32) != 0);
    struct pollfd files[] = {{STDIN_FILENO, POLLRDNORM, 0}, {STDOUT_FILENO, POLLWRNORM, 0}};
    SHOW(poll(files, 1, 5000) + poll(files + 1, 1, 5000));
    SHOW(getchar());
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        printf("[%s]\n", argv[i]);
    printf("%s %s\n", getenv("GIVEN") ?: "-", getenv("PATH") ?: "-");
    use_contents();
    use_names();
    list_folder();
    use_the_rest();
    return 42;
}
