#include "base/proc.h"

#include <elf.h>
#include <fcntl.h>

#include "base/kernel.h"
#include "base/writer.h"

const char *proc_path(char path[PROC_PATH_SIZE], uint32_t pid, uint32_t tid, const char *name)
{
    struct writer out = writer_of(path, PROC_PATH_SIZE);
    write_text(&out, "/proc/");
    if (pid == 0)
        write_text(&out, "self");
    else
        write_decimal(&out, pid);
    if (tid != 0) {
        write_text(&out, "/task/");
        write_decimal(&out, tid);
    }
    write_u8(&out, '/');
    write_string(&out, name);
    return path;
}

bool proc_open(struct proc_file *file, const char *path)
{
    file->fd = (int)KERNEL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    file->start = file->end = 0;
    file->is_cut = false;
    return file->fd >= 0;
}

void proc_close(struct proc_file *file)
{
    if (file->fd >= 0)
        KERNEL(SYS_close, file->fd);
    file->fd = -1;
}

static bool read_more(struct proc_file *file)
{
    file->end -= file->start;
    memmove(file->buffer, file->buffer + file->start, file->end);
    file->start = 0;
    long size =
        KERNEL(SYS_read, file->fd, file->buffer + file->end, sizeof file->buffer - file->end);
    file->end += (size_t)MAX(size, 0);
    return size > 0;
}

static bool take_piece(struct proc_file *file, char separator, struct bytes *piece)
{
    const uint8_t *end;
    do
        end = memchr(file->buffer + file->start, separator, file->end - file->start);
    while (!end && read_more(file));
    piece->data = file->buffer + file->start;
    piece->size = (size_t)((end ?: file->buffer + file->end) - piece->data);
    file->start += piece->size + (end != NULL);
    file->is_cut = piece->size == sizeof file->buffer;
    return end || piece->size > 0;
}

bool proc_next(struct proc_file *file, char separator, struct bytes *piece)
{
    while (file->is_cut)
        take_piece(file, separator, piece);
    return take_piece(file, separator, piece);
}

uint64_t proc_read_number(struct reader *text, unsigned base)
{
    uint64_t value = 0;
    for (;;) {
        unsigned byte = read_u8(text);
        unsigned digit = byte >= 'a' ? byte - 'a' + 10 : byte <= '9' ? byte - '0' : base;
        if (digit >= base)
            return value;
        value = value * base + digit;
    }
}

uint32_t proc_next_thread(struct proc_file *folder)
{
    enum { LENGTH_OFFSET = 16, NAME_OFFSET = 19 }; /* in a struct linux_dirent64 */
    for (uint32_t tid = 0;;) {
        if (folder->start >= folder->end) {
            long size = KERNEL(SYS_getdents64, folder->fd, folder->buffer, sizeof folder->buffer);
            if (size <= 0)
                return 0;
            folder->start = 0;
            folder->end = (size_t)size;
        }
        struct reader entry = reader_between((struct bytes){folder->buffer, folder->end},
                                             folder->start + LENGTH_OFFSET, folder->end);
        uint16_t length = read_u16(&entry);
        folder->start += MAX(length, NAME_OFFSET);
        read_u8(&entry);
        if ((tid = (uint32_t)proc_read_number(&entry, 10)) != 0)
            return tid;
    }
}

static bool is_field(struct bytes line, const char *name, struct reader *value)
{
    *value = reader_between(line, strlen(name), line.size);
    return bytes_start_with(line, name);
}

static void read_name(struct reader *text, char *name, size_t size)
{
    for (size_t i = 0; i < size - 1 && reader_left(text) > 0; i++) {
        name[i] = (char)read_u8(text);
        if (name[i] == '\\' && read_u8(text) == 'n')
            name[i] = '\n';
    }
}

static uint32_t read_last_number(struct reader *text)
{
    uint32_t number = 0;
    while (reader_left(text) > 0)
        number = (uint32_t)proc_read_number(text, 10);
    return number;
}

static void read_queue(struct reader *text, struct proc_status *status)
{
    status->queued = proc_read_number(text, 10);
    status->queue_limit = proc_read_number(text, 10);
}

void proc_take_status_line(struct bytes line, struct proc_status *status)
{
    struct reader value;
    if (is_field(line, "Name:\t", &value))
        read_name(&value, status->name, sizeof status->name);
    else if (is_field(line, "State:\t", &value))
        status->state = (char)read_u8(&value);
    else if (is_field(line, "Tgid:\t", &value))
        status->pid = status->own_pid = (uint32_t)proc_read_number(&value, 10);
    else if (is_field(line, "TracerPid:\t", &value))
        status->tracer = (uint32_t)proc_read_number(&value, 10);
    else if (is_field(line, "Uid:\t", &value))
        status->uid = (uint32_t)proc_read_number(&value, 10);
    else if (is_field(line, "SigPnd:\t", &value))
        status->pending = proc_read_number(&value, 16);
    else if (is_field(line, "SigBlk:\t", &value))
        status->blocked = proc_read_number(&value, 16);
    else if (is_field(line, "SigIgn:\t", &value))
        status->ignored = proc_read_number(&value, 16);
    else if (is_field(line, "SigCgt:\t", &value))
        status->caught = proc_read_number(&value, 16);
    else if (is_field(line, "Seccomp:\t", &value))
        status->seccomp_mode = (uint32_t)proc_read_number(&value, 10);
    else if (is_field(line, "Seccomp_filters:\t", &value))
        status->seccomp_filters = (uint32_t)proc_read_number(&value, 10);
    else if (is_field(line, "NStgid:\t", &value))
        status->own_pid = read_last_number(&value);
    else if (is_field(line, "NSpid:\t", &value))
        status->own_tid = read_last_number(&value);
    else if (is_field(line, "SigQ:\t", &value))
        read_queue(&value, status);
}

bool proc_read_status(uint32_t pid, uint32_t tid, struct proc_status *status)
{
    char path[PROC_PATH_SIZE];
    struct proc_file file;
    *status = (struct proc_status){0};
    proc_open(&file, proc_path(path, pid, tid, "status"));
    for (struct bytes line; proc_next(&file, '\n', &line);)
        proc_take_status_line(line, status);
    proc_close(&file);
    return status->state != 0;
}

bool proc_next_mapping(struct proc_file *file, struct proc_mapping *mapping)
{
    struct bytes line;
    if (!proc_next(file, '\n', &line))
        return false;
    struct reader text = reader_of(line);
    mapping->start = proc_read_number(&text, 16);
    mapping->end = proc_read_number(&text, 16);
    mapping->access = read_bytes(&text, strlen("rwxp"));
    read_u8(&text);
    mapping->offset = proc_read_number(&text, 16);
    proc_read_number(&text, 16); /* the device's two numbers */
    proc_read_number(&text, 16);
    mapping->inode = proc_read_number(&text, 10);
    while (reader_left(&text) > 0 && text.data[text.offset] == ' ')
        read_u8(&text);
    mapping->path = read_bytes(&text, reader_left(&text));
    return true;
}

void proc_take_times(const char *line, struct proc_times *times)
{
    enum { STATE = 3, USER_TIME = 14, SYSTEM_TIME = 15, START_TIME = 22 };
    uint64_t tick = NS_PER_SECOND / MAX(auxiliary_value(AT_CLKTCK), 1);
    uint64_t boot = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME);
    const char *at = strrchr(line, ')');
    for (unsigned field = STATE; at && (at = strchr(at + 1, ' ')); field++) {
        struct reader text = reader_of(bytes_of_string(at + 1));
        uint64_t value = proc_read_number(&text, 10) * tick;
        times->user = field == USER_TIME ? value : times->user;
        times->system = field == SYSTEM_TIME ? value : times->system;
        times->start = field == START_TIME ? boot + value : times->start;
    }
}

void proc_read_times(uint32_t pid, struct proc_times *times)
{
    char path[PROC_PATH_SIZE];
    char line[1024] = "";
    kernel_read_file(proc_path(path, pid, 0, "stat"), line, sizeof line - 1);
    proc_take_times(line, times);
}
