/* What is done through a descriptor. */
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "wasm/wasi/call.h"

enum { IS_APPENDED = 1, IS_DSYNC = 2, IS_NONBLOCKING = 4, IS_RSYNC = 8, IS_SYNC = 16 };
enum { STATUS_WORDS = 8, ENTRY_WORDS = 3 };

int wasi_host_flags(uint64_t flags)
{
    return (flags & IS_APPENDED ? O_APPEND : 0) | (flags & IS_DSYNC ? O_DSYNC : 0) |
           (flags & IS_NONBLOCKING ? O_NONBLOCK : 0) | (flags & (IS_RSYNC | IS_SYNC) ? O_SYNC : 0);
}

static uint64_t type_of(unsigned entry_type)
{
    static const uint8_t types[16] = {
        [DT_BLK] = 1, [DT_CHR] = 2, [DT_DIR] = 3, [DT_REG] = 4, [DT_SOCK] = 6, [DT_LNK] = 7};
    return types[entry_type % COUNT_OF(types)];
}

void wasi_put_status(uint8_t *to, const struct stat *status)
{
    uint64_t words[STATUS_WORDS] = {status->st_dev,
                                    status->st_ino,
                                    type_of(IFTODT(status->st_mode)),
                                    status->st_nlink,
                                    (uint64_t)status->st_size,
                                    wasi_time_of(status->st_atim),
                                    wasi_time_of(status->st_mtim),
                                    wasi_time_of(status->st_ctim)};
    memcpy(to, words, sizeof words);
}

int wasi_host_times(const union wasi_argument *given, struct timespec times[2])
{
    enum { IS_GIVEN = 1, IS_NOW = 2 };
    for (unsigned i = 0; i < 2; i++) {
        uint64_t flags = given[2].number >> 2 * i & (IS_GIVEN | IS_NOW);
        if (flags == (IS_GIVEN | IS_NOW))
            return EINVAL;
        times[i] = flags == IS_GIVEN ? timespec_of(given[i].number)
                                     : (struct timespec){0, flags ? UTIME_NOW : UTIME_OMIT};
    }
    return 0;
}

static int fd_of(const struct wasi_call *call)
{
    return call->at[0].file->fd;
}

static off_t offset_at(const struct wasi_call *call, unsigned index)
{
    return (off_t)call->at[index].number;
}

int wasi_fd_advise(const struct wasi_call *call)
{
    static const int advice[] = {POSIX_FADV_NORMAL,   POSIX_FADV_SEQUENTIAL, POSIX_FADV_RANDOM,
                                 POSIX_FADV_WILLNEED, POSIX_FADV_DONTNEED,   POSIX_FADV_NOREUSE};
    uint64_t which = call->at[3].number;
    return which < COUNT_OF(advice)
               ? posix_fadvise(fd_of(call), offset_at(call, 1), offset_at(call, 2), advice[which])
               : EINVAL;
}

int wasi_fd_allocate(const struct wasi_call *call)
{
    return posix_fallocate(fd_of(call), offset_at(call, 1), offset_at(call, 2));
}

static int close_file(struct wasi_file *file)
{
    int fd = file->fd;
    file->fd = -1;
    return file->is_borrowed ? 0 : wasi_outcome(close(fd));
}

int wasi_fd_close(const struct wasi_call *call)
{
    return close_file(call->at[0].file);
}

int wasi_fd_renumber(const struct wasi_call *call)
{
    struct wasi_file *from = call->at[0].file;
    struct wasi_file *to = call->at[1].file;
    if (from != to) {
        close_file(to);
        *to = *from;
        from->fd = -1;
    }
    return 0;
}

int wasi_fd_datasync(const struct wasi_call *call)
{
    return wasi_outcome(fdatasync(fd_of(call)));
}

int wasi_fd_sync(const struct wasi_call *call)
{
    return wasi_outcome(fsync(fd_of(call)));
}

static uint64_t rights_of(const struct wasi_file *file, int flags, mode_t mode)
{
    uint64_t lacking = file->dropped;
    if ((flags & O_ACCMODE) == O_WRONLY)
        lacking |= WASI_RIGHT(READ) | WASI_RIGHT(READDIR);
    if ((flags & O_ACCMODE) == O_RDONLY)
        lacking |= WASI_RIGHT(WRITE);
    /* By this, isatty knows a terminal from another device. */
    if (S_ISCHR(mode) && isatty(file->fd))
        lacking |= WASI_RIGHT(SEEK) | WASI_RIGHT(TELL);
    return WASI_ALL_RIGHTS & ~lacking;
}

int wasi_fd_fdstat_get(const struct wasi_call *call)
{
    const struct wasi_file *file = call->at[0].file;
    struct stat status;
    int flags = fcntl(file->fd, F_GETFL);
    if (flags < 0 || fstat(file->fd, &status) != 0)
        return errno;
    uint64_t own = 0;
    for (uint64_t flag = IS_APPENDED; flag <= IS_SYNC; flag *= 2)
        own |= (flags & wasi_host_flags(flag)) == wasi_host_flags(flag) ? flag : 0;
    uint64_t words[] = {type_of(IFTODT(status.st_mode)) | own << 16,
                        rights_of(file, flags, status.st_mode), WASI_ALL_RIGHTS & ~file->withheld};
    memcpy(call->at[1].memory, words, sizeof words);
    return 0;
}

int wasi_fd_fdstat_set_flags(const struct wasi_call *call)
{
    return wasi_outcome(fcntl(fd_of(call), F_SETFL, wasi_host_flags(call->at[1].number)));
}

int wasi_fd_fdstat_set_rights(const struct wasi_call *call)
{
    struct wasi_file *file = call->at[0].file;
    if ((call->at[1].number & file->dropped) || (call->at[2].number & file->withheld))
        return ENOTCAPABLE;
    file->dropped = WASI_ALL_RIGHTS & ~call->at[1].number;
    file->withheld = WASI_ALL_RIGHTS & ~call->at[2].number;
    return 0;
}

int wasi_fd_filestat_get(const struct wasi_call *call)
{
    struct stat status;
    if (fstat(fd_of(call), &status) != 0)
        return errno;
    wasi_put_status(call->at[1].memory, &status);
    return 0;
}

int wasi_fd_filestat_set_size(const struct wasi_call *call)
{
    return wasi_outcome(ftruncate(fd_of(call), offset_at(call, 1)));
}

int wasi_fd_filestat_set_times(const struct wasi_call *call)
{
    struct timespec times[2];
    return wasi_host_times(&call->at[1], times) ?: wasi_outcome(futimens(fd_of(call), times));
}

/* An offset of -1 is the file's own. */
static int transfer(const struct wasi_call *call, __typeof__(preadv2) *move, off_t offset,
                    uint8_t *result)
{
    ssize_t size = TEMP_FAILURE_RETRY(
        move(fd_of(call), call->at[1].vectors, (int)call->at[2].number, offset, 0));
    if (size >= 0)
        wasi_put(result, (uint64_t)size, 4);
    return wasi_outcome(size);
}

int wasi_fd_read(const struct wasi_call *call)
{
    return transfer(call, preadv2, -1, call->at[3].memory);
}

int wasi_fd_write(const struct wasi_call *call)
{
    return call->at[0].file->is_accepted ? wasi_send(call, call->at[3].memory)
                                         : transfer(call, pwritev2, -1, call->at[3].memory);
}

int wasi_fd_pread(const struct wasi_call *call)
{
    off_t offset = offset_at(call, 3);
    return offset < 0 ? EINVAL : transfer(call, preadv2, offset, call->at[4].memory);
}

int wasi_fd_pwrite(const struct wasi_call *call)
{
    off_t offset = offset_at(call, 3);
    return offset < 0 ? EINVAL : transfer(call, pwritev2, offset, call->at[4].memory);
}

/* WASI numbers the origins as Linux does. */
static int seek(const struct wasi_call *call, off_t offset, uint64_t origin, uint8_t *result)
{
    if (origin > SEEK_END)
        return EINVAL;
    off_t position = lseek(fd_of(call), offset, (int)origin);
    if (position >= 0)
        wasi_put(result, (uint64_t)position, 8);
    return wasi_outcome(position);
}

int wasi_fd_seek(const struct wasi_call *call)
{
    return seek(call, offset_at(call, 1), call->at[2].number, call->at[3].memory);
}

int wasi_fd_tell(const struct wasi_call *call)
{
    return seek(call, 0, SEEK_CUR, call->at[1].memory);
}

int wasi_fd_prestat_get(const struct wasi_call *call)
{
    const char *name = call->at[0].file->given_as;
    if (name)
        wasi_put(call->at[1].memory, strlen(name) << 32, 8);
    return name ? 0 : EBADF;
}

int wasi_fd_prestat_dir_name(const struct wasi_call *call)
{
    const char *name = call->at[0].file->given_as;
    if (!name || strlen(name) > call->at[2].number)
        return name ? ENAMETOOLONG : EBADF;
    memcpy(call->at[1].memory, name, MIN(strlen(name) + 1, call->at[2].number));
    return 0;
}

/* Adds as much as fits. False if that is not all. */
static bool add_part(const struct wasi_call *call, size_t *used, const void *part, size_t size)
{
    size_t fitting = MIN(size, call->at[2].number - *used);
    memcpy(call->at[1].memory + *used, part, fitting);
    *used += fitting;
    return fitting == size;
}

/* False once the guest's buffer is full. */
static bool add_entry(const struct wasi_call *call, size_t *used, const struct dirent64 *entry)
{
    struct wasi_file *folder = call->at[0].file;
    size_t length = strlen(entry->d_name);
    uint64_t words[ENTRY_WORDS] = {folder->listed + 1, entry->d_ino,
                                   length | type_of(entry->d_type) << 32};
    if (folder->listed >= call->at[3].number &&
        !(add_part(call, used, words, sizeof words) && add_part(call, used, entry->d_name, length)))
        return false;
    folder->listed++;
    folder->listing_position = entry->d_off;
    return true;
}

/* A cookie is the number of entries before, since telldir keeps only 32 bits of it. */
int wasi_fd_readdir(const struct wasi_call *call)
{
    struct wasi_file *folder = call->at[0].file;
    struct stat status;
    if (folder->is_borrowed || fstat(folder->fd, &status) != 0 || !S_ISDIR(status.st_mode))
        return ENOTDIR;
    if (call->at[3].number < folder->listed)
        folder->listed = folder->listing_position = 0;
    if (lseek(folder->fd, folder->listing_position, SEEK_SET) < 0)
        return errno;
    size_t used = 0;
    _Alignas(struct dirent64) char entries[4096];
    ssize_t size = 0;
    bool has_room = true;
    while (has_room && (size = getdents64(folder->fd, entries, sizeof entries)) > 0) {
        for (const char *next = entries; has_room && next < entries + size;) {
            has_room = add_entry(call, &used, (const struct dirent64 *)next);
            next += ((const struct dirent64 *)next)->d_reclen;
        }
    }
    wasi_put(call->at[4].memory, used, 4);
    return wasi_outcome(size);
}
