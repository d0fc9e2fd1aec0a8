#include "cli/tree_copy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    OPEN_FLAGS = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
    CHUNK_SIZE = 1 << 30,
    ENTRY_SIZE = 4096, /* the room that any entry may take beside its contents */
};

/* A name in an open folder. */
struct entry {
    int folder;
    const char *name;
};

static int outcome(long result)
{
    return result < 0 ? errno : 0;
}

/* Calls `visit` with each entry of the open folder, until one fails. It closes the folder. */
static int visit_entries(int folder, int (*visit)(void *context, struct entry entry), void *context)
{
    DIR *listing = fdopendir(folder);
    if (!listing) {
        close(folder);
        return ENOMEM;
    }
    int result = 0;
    while (result == 0) {
        errno = 0;
        const struct dirent *found = readdir(listing);
        if (!found) {
            result = errno;
            break;
        }
        if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
            result = visit(context, (struct entry){folder, found->d_name});
    }
    closedir(listing);
    return result;
}

/* ---- Removing ---- */

static int remove_entry(void *unused, struct entry entry)
{
    if (unlinkat(entry.folder, entry.name, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR)
        return errno;
    fchmodat(entry.folder, entry.name, S_IRWXU, 0);
    int folder = openat(entry.folder, entry.name, OPEN_FLAGS | O_DIRECTORY);
    int result = folder < 0 ? errno : visit_entries(folder, remove_entry, unused);
    return result != 0 ? result : outcome(unlinkat(entry.folder, entry.name, AT_REMOVEDIR));
}

int tree_remove(int folder, const char *name)
{
    return remove_entry(NULL, (struct entry){folder, name});
}

int tree_empty(int folder)
{
    int own = openat(folder, ".", OPEN_FLAGS);
    return own < 0 ? errno : visit_entries(own, remove_entry, NULL);
}

/* ---- Copying ---- */

/* The first way shares the blocks where the file system can, and the second crosses file systems.
 */
static int copy_contents(int from, int to)
{
    ssize_t size;
    do
        size = copy_file_range(from, NULL, to, NULL, CHUNK_SIZE, 0);
    while (size > 0);
    do
        size = sendfile(to, from, NULL, CHUNK_SIZE);
    while (size > 0);
    return outcome(size);
}

/* `source` is open, or is negative if the file cannot be read. */
static int create_file(int source, struct entry to, mode_t mode)
{
    int target = openat(to.folder, to.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    if (target < 0)
        return errno;
    int result = source < 0 ? 0 : copy_contents(source, target);
    if (result == 0 && source >= 0)
        result = outcome(fchmod(target, mode | S_IRUSR));
    close(target);
    return result;
}

static int copy_file(const struct tree_copy *copy, struct entry from, const struct stat *status,
                     struct entry to)
{
    char inode[40];
    snprintf(inode, sizeof inode, "%" PRIx64 "-%" PRIx64, (uint64_t)status->st_dev,
             (uint64_t)status->st_ino);
    if (status->st_nlink > 1 && linkat(copy->links, inode, to.folder, to.name, 0) == 0)
        return 0;
    int source = openat(from.folder, from.name, OPEN_FLAGS);
    if (source < 0 && errno != EACCES)
        return errno;
    int result = create_file(source, to, status->st_mode & ACCESSPERMS);
    if (source >= 0)
        close(source);
    if (result == 0 && status->st_nlink > 1)
        result = outcome(linkat(to.folder, to.name, copy->links, inode, 0));
    return result;
}

static int copy_link(struct entry from, struct entry to)
{
    char target[PATH_MAX];
    ssize_t size = readlinkat(from.folder, from.name, target, sizeof target - 1);
    if (size < 0)
        return errno;
    target[size] = 0;
    return outcome(symlinkat(target, to.folder, to.name));
}

struct destination {
    struct tree_copy *copy;
    int folder;
};

static int copy_entry(struct tree_copy *copy, struct entry from, struct entry to);

static int copy_into(void *context, struct entry from)
{
    const struct destination *destination = context;
    return copy_entry(destination->copy, from, (struct entry){destination->folder, from.name});
}

static int copy_folder(struct tree_copy *copy, struct entry from, const struct stat *status,
                       struct entry to)
{
    if (faccessat(from.folder, from.name, R_OK | X_OK, AT_EACCESS) != 0)
        return outcome(mkdirat(to.folder, to.name, 0));
    if (mkdirat(to.folder, to.name, S_IRWXU) != 0)
        return errno;
    struct destination destination = {copy, openat(to.folder, to.name, OPEN_FLAGS | O_DIRECTORY)};
    if (destination.folder < 0)
        return errno;
    int source = openat(from.folder, from.name, OPEN_FLAGS | O_DIRECTORY);
    int result = source < 0 ? errno : visit_entries(source, copy_into, &destination);
    if (result == 0)
        result = outcome(
            fchmod(destination.folder, (status->st_mode & ACCESSPERMS) | S_IRUSR | S_IXUSR));
    close(destination.folder);
    return result;
}

static bool take_room(struct tree_copy *copy, const struct stat *status)
{
    uint64_t size = ENTRY_SIZE + (uint64_t)status->st_size;
    if (size > copy->room)
        return false;
    copy->room -= size;
    return true;
}

static int copy_entry(struct tree_copy *copy, struct entry from, struct entry to)
{
    struct stat status;
    if (fstatat(from.folder, from.name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? 0 : errno; /* another process has just removed it */
    if (status.st_dev == copy->left_out.st_dev && status.st_ino == copy->left_out.st_ino)
        return 0;
    if (!take_room(copy, &status))
        return ENOSPC;
    int result;
    if (S_ISDIR(status.st_mode)) {
        result = copy_folder(copy, from, &status, to);
    } else if (S_ISREG(status.st_mode)) {
        result = copy_file(copy, from, &status, to);
    } else if (S_ISLNK(status.st_mode)) {
        result = copy_link(from, to);
    } else {
        copy->special_files++;
        return 0;
    }
    const struct timespec times[] = {status.st_atim, status.st_mtim};
    return result != 0 ? result
                       : outcome(utimensat(to.folder, to.name, times, AT_SYMLINK_NOFOLLOW));
}

int tree_copy(struct tree_copy *copy, const char *path, int to, const char *name)
{
    return copy_entry(copy, (struct entry){AT_FDCWD, path}, (struct entry){to, name});
}
