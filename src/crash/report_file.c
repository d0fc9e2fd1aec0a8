#include "crash/report_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "base/file.h"
#include "base/signals.h"

enum { NEEDED_DESCRIPTORS = 3, MAX_NAME_NUMBER = 100000, MAX_CLOSED = 64 };

static bool has_descriptors(void)
{
    long fds[NEEDED_DESCRIPTORS];
    for (unsigned i = 0; i < NEEDED_DESCRIPTORS; i++)
        fds[i] = KERNEL(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
    for (unsigned i = 0; i < NEEDED_DESCRIPTORS && fds[i] >= 0; i++)
        KERNEL(SYS_close, fds[i]);
    return fds[NEEDED_DESCRIPTORS - 1] != -EMFILE;
}

void report_file_find_descriptors(bool may_close)
{
    struct kernel_limit limit = {0};
    if (has_descriptors())
        return;
    KERNEL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    limit.soft = MIN(limit.soft + STDERR_FILENO + 1 + NEEDED_DESCRIPTORS, limit.hard);
    KERNEL(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    if (!may_close || has_descriptors())
        return;
    /* Or else a thread that still runs would write its data into the report. */
    KERNEL(SYS_unshare, CLONE_FILES);
    for (uint64_t i = 1; i <= MAX_CLOSED && limit.soft > STDERR_FILENO + i && !has_descriptors();
         i++)
        KERNEL(SYS_close, limit.soft - i);
}

/* A program that has closed its standard streams must not find the report in their place. */
static bool create(struct report_file *file, const struct writer *path)
{
    long fd = path->failed ? -ENAMETOOLONG
                           : KERNEL(SYS_openat, AT_FDCWD, file->path,
                                    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    long moved = fd >= 0 && fd <= STDERR_FILENO
                     ? KERNEL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                     : -1;
    if (moved >= 0)
        KERNEL(SYS_close, fd);
    file->channel = NULL;
    file->fd = (int)(moved >= 0 ? moved : fd);
    file->number = fd < 0 ? (int)-fd : 0;
    return fd >= 0;
}

/* The number goes before the ending: crash.jsonl, crash-2.jsonl. */
static void write_name(struct writer *out, const char *path, const char *program, uint32_t pid,
                       unsigned number)
{
    const char *name = path_base_name(path);
    const char *dot = *name ? strrchr(name + 1, '.') : NULL;
    const char *ending = *name ? dot ?: "" : ".jsonl";
    write_bytes(out, path, dot ? (size_t)(dot - path) : strlen(path));
    if (!*name) {
        write_text(out, "crash-");
        write_text(out, program);
        write_u8(out, '-');
        write_decimal(out, pid);
    }
    if (number > 1) {
        write_u8(out, '-');
        write_decimal(out, number);
    }
    write_string(out, ending);
}

void report_file_name_program(const char *path, char *name, size_t size)
{
    const char *given = path_base_name(path);
    for (size_t i = 0; i < size - 1 && given[i]; i++) {
        bool is_plain = given[i] > ' ' && given[i] < 0x7f && !strchr("\"'`$\\*?<>|&;", given[i]);
        name[i] = (char)(is_plain ? given[i] : '_');
    }
}

bool report_file_create(struct report_file *file, const struct report_place *place,
                        const char *program, uint32_t pid)
{
    for (unsigned number = 1; number <= MAX_NAME_NUMBER; number++) {
        struct writer path = writer_of(file->path, sizeof file->path);
        write_name(&path, place->path, program, pid, number);
        if (create(file, &path) || file->number != EEXIST)
            break;
    }
    return file->fd >= 0;
}

static bool ask_to_create(struct report_file *file, const struct channel *channel, int beside,
                          const char *text)
{
    struct request_record request = {REQUEST_CREATE, .value = (uint64_t)beside,
                                     .text = bytes_of_string(text)};
    struct answer answer = {.text = file->path};
    int64_t result = channel_ask(channel, request, &answer) ? answer.result : -EPIPE;
    file->channel = channel;
    file->size = 0;
    file->fd = (int)result;
    file->number = result < 0 ? (int)-result : 0;
    return result > 0;
}

bool report_file_create_by_catcher(struct report_file *file, const struct channel *channel,
                                   const char *program)
{
    return ask_to_create(file, channel, 0, program);
}

static int ask_to_write(struct report_file *file, struct bytes bytes)
{
    for (struct reader rest = reader_of(bytes); reader_left(&rest) > 0;) {
        struct request_record request = {
            REQUEST_WRITE, .value = (uint64_t)file->fd, .detail = file->size,
            .data = read_bytes(&rest, MIN(reader_left(&rest), MAX_REQUEST_DATA))};
        struct answer answer = {0};
        if (!channel_ask(file->channel, request, &answer))
            return EPIPE;
        if (answer.result != 0)
            return (int)answer.result;
        file->size += request.data.size;
    }
    return 0;
}

bool report_file_create_beside(struct report_file *file, const struct report_file *report,
                               const char *ending)
{
    if (report->channel)
        return ask_to_create(file, report->channel, report->fd, ending);
    struct writer path = writer_of(file->path, sizeof file->path);
    write_text(&path, report->path);
    write_u8(&path, '.');
    write_string(&path, ending);
    path.failed |= !report->path[0] || strchr(ending, '/');
    return create(file, &path);
}

bool report_file_write(void *context, const void *data, size_t size)
{
    struct report_file *file = context;
    if (file->number != 0)
        return false;
    struct bytes bytes = {data, size};
    if (file->channel)
        return (file->number = ask_to_write(file, bytes)) == 0;
    file->number = -kernel_write_all(file->fd, bytes);
    /* The signal of a failed write would kill a process that goes on. */
    if (file->number == EPIPE || file->number == EFBIG)
        signals_discard(SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ));
    return file->number == 0;
}

void report_file_sync(const struct report_file *file)
{
    if (!file->channel)
        KERNEL(SYS_fsync, file->fd);
}

void report_file_close(struct report_file *file)
{
    struct request_record request = {REQUEST_CLOSE, .value = (uint64_t)file->fd};
    if (file->fd >= 0 && file->channel)
        channel_ask(file->channel, request, &(struct answer){0});
    else if (file->fd >= 0 && file->path[0])
        KERNEL(SYS_close, file->fd);
    file->fd = -1;
}

void report_file_discard(struct report_file *file)
{
    if (file->fd >= 0)
        KERNEL(SYS_unlinkat, AT_FDCWD, file->path, 0);
    report_file_close(file);
}
