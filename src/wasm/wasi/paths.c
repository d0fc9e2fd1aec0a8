/* What is done through a path. Every path is resolved by openat2, beneath its folder. A call that
 * the kernel has only in the form with a name gets the parent that way, and one last component,
 * which none of those calls follows. */
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "wasm/wasi/call.h"

enum { FOLLOWS_LINK = 1, MAX_TRIES = 64 };

/* A descriptor that is closed at the end of its block. */
#define SCOPED __attribute__((cleanup(close_scoped)))

static void close_scoped(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static int open_beneath(const struct wasi_file *folder, const char *path, int flags, int *fd)
{
    if (folder->is_borrowed)
        return ENOTDIR;
    struct open_how how = {(uint64_t)(flags | O_CLOEXEC), flags & O_CREAT ? 0666 : 0,
                           RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    /* EAGAIN says that a rename somewhere has raced with a "..". */
    unsigned tries = 0;
    do
        *fd = (int)syscall(SYS_openat2, folder->fd, path, &how, sizeof how);
    while (*fd < 0 && (errno == EINTR || (errno == EAGAIN && ++tries < MAX_TRIES)));
    return *fd >= 0 ? 0 : errno == EXDEV ? ENOTCAPABLE : errno;
}

/* `at` has a folder, flags and a path. */
static int open_place(const union wasi_argument *at, int *fd)
{
    int flags = O_PATH | (at[1].number & FOLLOWS_LINK ? 0 : O_NOFOLLOW);
    return open_beneath(at[0].file, at[2].path, flags, fd);
}

static int open_parent(const struct wasi_file *folder, const char *path, int *fd, const char **name)
{
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    *name = path + start;
    if (*path == '/' || (end - start == 2 && strncmp(*name, "..", 2) == 0)) {
        *name = ".";
        return open_beneath(folder, path, O_PATH | O_DIRECTORY, fd);
    }
    char parent[PATH_MAX + 1];
    snprintf(parent, sizeof parent, "%.*s.", (int)start, path);
    return open_beneath(folder, parent, O_PATH | O_DIRECTORY, fd);
}

int wasi_path_open(const struct wasi_call *call)
{
    const struct wasi_file *folder = call->at[0].file;
    uint64_t how = call->at[4].number;
    uint64_t rights = call->at[5].number & ~folder->withheld;
    if ((how & WASI_CREATES && folder->dropped & WASI_RIGHT(CREATE_FILE)) ||
        (how & WASI_TRUNCATES && folder->dropped & WASI_RIGHT(PATH_SET_SIZE)))
        return ENOTCAPABLE;
    bool reads = rights & (WASI_RIGHT(READ) | WASI_RIGHT(READDIR));
    bool writes = rights & WASI_RIGHT(WRITE) && !(how & WASI_IS_FOLDER);
    int flags = O_NOCTTY | wasi_host_flags(call->at[7].number) |
                (writes ? reads ? O_RDWR : O_WRONLY : O_RDONLY) |
                (call->at[1].number & FOLLOWS_LINK ? 0 : O_NOFOLLOW) |
                (how & WASI_CREATES ? O_CREAT : 0) | (how & WASI_IS_FOLDER ? O_DIRECTORY : 0) |
                (how & WASI_IS_EXCLUSIVE ? O_EXCL : 0) | (how & WASI_TRUNCATES ? O_TRUNC : 0);
    struct wasi_file file = {.dropped = folder->withheld, .withheld = folder->withheld};
    return open_beneath(folder, call->at[2].path, flags, &file.fd)
               ?: wasi_add_file(call->wasi, file, call->at[8].memory);
}

int wasi_path_filestat_get(const struct wasi_call *call)
{
    SCOPED int fd = -1;
    struct stat status;
    int result = open_place(call->at, &fd);
    if (result != 0 || fstat(fd, &status) != 0)
        return result ?: errno;
    wasi_put_status(call->at[4].memory, &status);
    return 0;
}

int wasi_path_filestat_set_times(const struct wasi_call *call)
{
    SCOPED int fd = -1;
    struct timespec times[2];
    int result = wasi_host_times(&call->at[4], times) ?: open_place(call->at, &fd);
    return result ?: wasi_outcome(utimensat(fd, "", times, AT_EMPTY_PATH));
}

int wasi_path_readlink(const struct wasi_call *call)
{
    SCOPED int fd = -1;
    int result = open_beneath(call->at[0].file, call->at[1].path, O_PATH | O_NOFOLLOW, &fd);
    if (result != 0)
        return result;
    ssize_t size = readlinkat(fd, "", (char *)call->at[3].memory, MIN(call->at[4].number, INT_MAX));
    if (size < 0)
        return errno == ENOENT ? EINVAL : errno; /* it exists, so it is no link */
    wasi_put(call->at[5].memory, (uint64_t)size, 4);
    return 0;
}

int wasi_path_create_directory(const struct wasi_call *call)
{
    SCOPED int parent = -1;
    const char *name;
    return open_parent(call->at[0].file, call->at[1].path, &parent, &name)
               ?: wasi_outcome(mkdirat(parent, name, 0777));
}

static int remove_entry(const struct wasi_call *call, int flags)
{
    SCOPED int parent = -1;
    const char *name;
    return open_parent(call->at[0].file, call->at[1].path, &parent, &name)
               ?: wasi_outcome(unlinkat(parent, name, flags));
}

int wasi_path_remove_directory(const struct wasi_call *call)
{
    return remove_entry(call, AT_REMOVEDIR);
}

int wasi_path_unlink_file(const struct wasi_call *call)
{
    return remove_entry(call, 0);
}

int wasi_path_symlink(const struct wasi_call *call)
{
    SCOPED int parent = -1;
    const char *name;
    if (*call->at[0].path == '/')
        return EPERM; /* it would mean another file to the host than to the guest */
    return open_parent(call->at[2].file, call->at[3].path, &parent, &name)
               ?: wasi_outcome(symlinkat(call->at[0].path, parent, name));
}

static int link_entry(int from, const char *old, int to, const char *new)
{
    /* A slash at its end would make the kernel follow a link there. */
    if (strchr(old, '/')) {
        errno = EPERM;
        return -1;
    }
    return linkat(from, old, to, new, 0);
}

/* `target` has a folder and a path. */
static int join(const struct wasi_file *folder, const char *path, const union wasi_argument *target,
                uint64_t right, __typeof__(link_entry) *action)
{
    SCOPED int from = -1;
    SCOPED int to = -1;
    const char *old;
    const char *new;
    if (target[0].file->dropped & right)
        return ENOTCAPABLE;
    int result = open_parent(folder, path, &from, &old);
    result = result ?: open_parent(target[0].file, target[1].path, &to, &new);
    return result ?: wasi_outcome(action(from, old, to, new));
}

int wasi_path_link(const struct wasi_call *call)
{
    if (call->at[1].number & FOLLOWS_LINK)
        return EINVAL;
    return join(call->at[0].file, call->at[2].path, &call->at[4], WASI_RIGHT(LINK_TARGET),
                link_entry);
}

int wasi_path_rename(const struct wasi_call *call)
{
    return join(call->at[0].file, call->at[1].path, &call->at[3], WASI_RIGHT(RENAME_TARGET),
                renameat);
}
