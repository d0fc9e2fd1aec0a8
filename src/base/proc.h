/* The files of /proc, without stdio. Signal-safe. */
#ifndef BASE_PROC_H
#define BASE_PROC_H

#include "base/reader.h"

enum { PROC_PATH_SIZE = 64 };

/* "/proc/PID/NAME", or "/proc/PID/task/TID/NAME" unless `tid` is 0. A `pid` of 0 is "self". */
const char *proc_path(char path[PROC_PATH_SIZE], uint32_t pid, uint32_t tid, const char *name);

struct proc_file {
    int fd; /* negative if it could not be opened: a negated errno value */
    size_t start, end;
    bool is_cut; /* the last piece was longer than the buffer, and its rest is left out */
    _Alignas(8) uint8_t buffer[8192];
};

/* It needs proc_close either way. */
bool proc_open(struct proc_file *file, const char *path);
void proc_close(struct proc_file *file);

/* The bytes up to the next separator. They last until the next call. */
bool proc_next(struct proc_file *file, char separator, struct bytes *piece);

/* In a `task` folder: the next thread, or 0. */
uint32_t proc_next_thread(struct proc_file *folder);

/* Reads digits, and the one byte after them. */
uint64_t proc_read_number(struct reader *text, unsigned base);

struct proc_status {
    char name[32];
    char state;
    uint32_t pid, own_pid; /* of its process: here, and in its own namespace */
    uint32_t own_tid;      /* in its own namespace */
    uint32_t tracer, uid;
    uint32_t seccomp_mode, seccomp_filters;
    uint64_t pending, blocked, ignored, caught;
    uint64_t queued, queue_limit; /* signals, for its user */
};

void proc_take_status_line(struct bytes line, struct proc_status *status);

/* False if the thread is gone. */
bool proc_read_status(uint32_t pid, uint32_t tid, struct proc_status *status);

static inline bool proc_has_ended(const struct proc_status *status)
{
    return status->state == 'Z' || status->state == 'X';
}

/* In nanoseconds. `start` is of CLOCK_REALTIME. */
struct proc_times {
    uint64_t user, system, start;
};

void proc_take_times(const char *line, struct proc_times *times);

/* Leaves `times` alone if the process is gone. */
void proc_read_times(uint32_t pid, struct proc_times *times);

struct proc_mapping {
    uint64_t start, end, offset, inode;
    struct bytes access, path; /* they last as a piece does */
};

/* In a `maps` file. */
bool proc_next_mapping(struct proc_file *file, struct proc_mapping *mapping);

/* A path from /proc, without the kernel's mark of a deleted file. */
static inline struct bytes proc_unmarked_path(struct bytes path)
{
    const struct bytes deleted = bytes_of_string(" (deleted)");
    struct bytes ending;
    if (bytes_slice(path, path.size - deleted.size, deleted.size, &ending) &&
        bytes_equal(ending, deleted))
        path.size -= deleted.size;
    return path;
}

#endif
