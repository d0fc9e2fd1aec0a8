/* What the functions of WASI share. Each gets checked arguments, and returns an errno value. */
#ifndef WASM_WASI_CALL_H
#define WASM_WASI_CALL_H

#include <errno.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/kernel.h"
#include "wasm/runtime/instance.h"

enum { ENOTCAPABLE = 1000 };

enum wasi_right {
    WASI_DATASYNC,
    WASI_READ,
    WASI_SEEK,
    WASI_SET_FLAGS,
    WASI_SYNC,
    WASI_TELL,
    WASI_WRITE,
    WASI_ADVISE,
    WASI_ALLOCATE,
    WASI_CREATE_DIRECTORY,
    WASI_CREATE_FILE,
    WASI_LINK_SOURCE,
    WASI_LINK_TARGET,
    WASI_OPEN,
    WASI_READDIR,
    WASI_READLINK,
    WASI_RENAME_SOURCE,
    WASI_RENAME_TARGET,
    WASI_PATH_STAT,
    WASI_PATH_SET_SIZE,
    WASI_PATH_SET_TIMES,
    WASI_STAT,
    WASI_SET_SIZE,
    WASI_SET_TIMES,
    WASI_SYMLINK,
    WASI_REMOVE_DIRECTORY,
    WASI_UNLINK,
    WASI_POLL,
    WASI_SHUTDOWN,
    WASI_ACCEPT,
    WASI_RIGHT_COUNT,
};

#define WASI_RIGHT(name) (1ULL << WASI_##name)
#define WASI_ALL_RIGHTS (WASI_RIGHT(RIGHT_COUNT) - 1)

/* path_open's `oflags`. */
enum { WASI_CREATES = 1, WASI_IS_FOLDER = 2, WASI_IS_EXCLUSIVE = 4, WASI_TRUNCATES = 8 };

struct wasi_file {
    int fd;           /* -1 if it is closed */
    bool is_borrowed; /* a standard stream of the host, under which no path is looked up */
    bool is_accepted; /* a socket, which the guest may shut down */
    /* The rights that the guest has given up, and those that it does not pass on. */
    uint64_t dropped, withheld;
    const char *given_as; /* a folder's name in the guest */
    uint64_t listed;      /* how many of a folder's entries lie before: */
    int64_t listing_position;
};

struct wasi_strings {
    uint32_t count;
    struct bytes text; /* each is terminated */
};

struct wasi {
    VECTOR(struct wasi_file) files;
    struct wasi_strings arguments, environment;
    struct arena arena;
};

union wasi_argument {
    uint64_t number;
    struct wasi_file *file; /* until a file is added */
    uint8_t *memory;        /* of the guest, so with no alignment */
    char *path;             /* a terminated copy */
    struct iovec *vectors;
};

struct wasi_call {
    fw_wasm_instance *instance;
    struct wasi *wasi;
    union wasi_argument at[9];
};

// clang-format off
/* X(name, arguments, the right that the first file needs). The letters stand for:
 *   i I  a number      d  a descriptor      n  the length of what comes before
 *   p    a path        b  a buffer          v  vectors
 *   2 4 8 T S  the address of a result of so many bytes, of 24, or of 64 */
#define WASI_FUNCTIONS(X) \
    X(args_get, "ii", 0)                     X(args_sizes_get, "44", 0) \
    X(environ_get, "ii", 0)                  X(environ_sizes_get, "44", 0) \
    X(clock_res_get, "i8", 0)                X(clock_time_get, "iI8", 0) \
    X(poll_oneoff, "iii4", 0)                X(random_get, "bn", 0) \
    X(proc_exit, "i", 0)                     X(proc_raise, "i", 0) \
    X(sched_yield, "", 0) \
    X(fd_advise, "dIIi", WASI_RIGHT(ADVISE)) X(fd_allocate, "dII", WASI_RIGHT(ALLOCATE)) \
    X(fd_close, "d", 0)                      X(fd_renumber, "dd", 0) \
    X(fd_datasync, "d", WASI_RIGHT(DATASYNC)) X(fd_sync, "d", WASI_RIGHT(SYNC)) \
    X(fd_fdstat_get, "dT", 0)                X(fd_fdstat_set_flags, "di", WASI_RIGHT(SET_FLAGS)) \
    X(fd_fdstat_set_rights, "dII", 0)        X(fd_filestat_get, "dS", WASI_RIGHT(STAT)) \
    X(fd_filestat_set_size, "dI", WASI_RIGHT(SET_SIZE)) \
    X(fd_filestat_set_times, "dIIi", WASI_RIGHT(SET_TIMES)) \
    X(fd_read, "dvn4", WASI_RIGHT(READ))     X(fd_pread, "dvnI4", WASI_RIGHT(READ)) \
    X(fd_write, "dvn4", WASI_RIGHT(WRITE))   X(fd_pwrite, "dvnI4", WASI_RIGHT(WRITE)) \
    X(fd_seek, "dIi8", WASI_RIGHT(SEEK))     X(fd_tell, "d8", WASI_RIGHT(TELL)) \
    X(fd_prestat_get, "d8", 0)               X(fd_prestat_dir_name, "dbn", 0) \
    X(fd_readdir, "dbnI4", WASI_RIGHT(READDIR)) \
    X(path_create_directory, "dpn", WASI_RIGHT(CREATE_DIRECTORY)) \
    X(path_filestat_get, "dipnS", WASI_RIGHT(PATH_STAT)) \
    X(path_filestat_set_times, "dipnIIi", WASI_RIGHT(PATH_SET_TIMES)) \
    X(path_link, "dipndpn", WASI_RIGHT(LINK_SOURCE)) \
    X(path_open, "dipniIIi4", WASI_RIGHT(OPEN)) \
    X(path_readlink, "dpnbn4", WASI_RIGHT(READLINK)) \
    X(path_remove_directory, "dpn", WASI_RIGHT(REMOVE_DIRECTORY)) \
    X(path_rename, "dpndpn", WASI_RIGHT(RENAME_SOURCE)) \
    X(path_symlink, "pndpn", WASI_RIGHT(SYMLINK)) \
    X(path_unlink_file, "dpn", WASI_RIGHT(UNLINK)) \
    X(sock_accept, "di4", WASI_RIGHT(ACCEPT)) X(sock_shutdown, "di", WASI_RIGHT(SHUTDOWN)) \
    X(sock_recv, "dvni42", WASI_RIGHT(READ)) X(sock_send, "dvni4", WASI_RIGHT(WRITE))

#define WASI_DECLARE(name, ...) int wasi_##name(const struct wasi_call *call);
WASI_FUNCTIONS(WASI_DECLARE)
// clang-format on

/* NULL if the bytes are not all in the guest's memory. */
uint8_t *wasi_memory(const struct wasi_call *call, uint64_t address, uint64_t size);

/* NULL if it is not open. */
struct wasi_file *wasi_file_at(const struct wasi *wasi, uint64_t number);

/* Takes the descriptor even if it fails. */
int wasi_add_file(struct wasi *wasi, struct wasi_file file, uint8_t *number);

uint16_t wasi_errno_of(int number);

/* Between the host's forms and WASI's. */
int wasi_host_flags(uint64_t flags);
void wasi_put_status(uint8_t *to, const struct stat *status);
int wasi_host_times(const union wasi_argument *given, struct timespec times[2]);

/* Writes the vectors to a socket, with no SIGPIPE. */
int wasi_send(const struct wasi_call *call, uint8_t *result);

static inline int wasi_outcome(long result)
{
    return result < 0 ? errno : 0;
}

static inline void wasi_put(uint8_t *to, uint64_t value, size_t size)
{
    memcpy(to, &value, size);
}

static inline uint64_t wasi_get(const uint8_t *from, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, from, size);
    return value;
}

static inline uint64_t wasi_time_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

#endif
