#include "launch/perf_map.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/text.h"

enum { MAX_NAME_SIZE = 4096, FILE_TIME_SLACK = 20000000 };

#define PATH_FORMAT "/tmp/perf-%" PRIu32 ".map"

/* A hexadecimal number, with or without 0x, and the blanks around it. */
static bool parse_number(char **text, uint64_t *number)
{
    char *start = *text + strspn(*text, " \t");
    errno = 0;
    *number = strtoull(start, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return isxdigit((unsigned char)*start) && errno == 0 && blanks > 0;
}

/* "START SIZE name" */
static bool take_line(struct perf_map *map, char *line, size_t size, struct sink sink)
{
    while (size > 0 && isspace((unsigned char)line[size - 1]))
        line[--size] = 0;
    if (map->line++ == 0)
        line = text_after_byte_order_mark(line);
    struct code_record code = {.process = map->process, .time = map->last_look};
    if (parse_number(&line, &code.start) && parse_number(&line, &code.size)) {
        code.name = (struct bytes){(const uint8_t *)line, strnlen(line, MAX_NAME_SIZE)};
        return stream_write(sink, &(struct record){RECORD_CODE, .code = code});
    }
    if (size > 0 && map->bad_lines++ == 0)
        map->first_bad_line = map->line;
    return true;
}

/* Anyone can put a file in /tmp. */
static const char *reason_to_refuse(const struct perf_map *map, const struct stat *status)
{
    uint64_t changed = (uint64_t)status->st_ctim.tv_sec * NS_PER_SECOND + status->st_ctim.tv_nsec;
    if (!S_ISREG(status->st_mode))
        return "is not a regular file";
    if (status->st_uid != geteuid() && status->st_uid != 0 && status->st_uid != map->owner)
        return "belongs to another user";
    if (changed + FILE_TIME_SLACK < map->not_before)
        return "is older than the process";
    return NULL;
}

/* At the first unread line. NULL if there is nothing to read. */
static FILE *open_map(struct perf_map *map)
{
    char path[64];
    snprintf(path, sizeof path, PATH_FORMAT, map->pid);
    int fd = openat(map->root ?: AT_FDCWD, path + (map->root != 0),
                    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) {
        map->refusal = errno == ENOENT ? NULL : "is a link or cannot be read";
        return NULL;
    }
    struct stat status = {0};
    fstat(fd, &status);
    map->refusal = reason_to_refuse(map, &status);
    if (status.st_ino != map->inode || (uint64_t)status.st_size < map->offset)
        map->offset = map->line = map->bad_lines = 0;
    map->inode = status.st_ino;
    lseek(fd, (off_t)map->offset, SEEK_SET);
    FILE *file = map->refusal ? NULL : fdopen(fd, "r");
    if (!file)
        close(fd);
    return file;
}

static bool note_faults(const struct perf_map *map, struct sink sink)
{
    char text[256];
    if (map->refusal)
        snprintf(text, sizeof text, PATH_FORMAT " %s, and was not used", map->pid, map->refusal);
    else if (map->bad_lines > 0)
        snprintf(text, sizeof text,
                 PATH_FORMAT ":%" PRIu64 ": not `START SIZE name` in hexadecimal; %" PRIu64
                             " such lines were skipped",
                 map->pid, map->first_bad_line, map->bad_lines);
    else
        return true;
    return stream_write(sink, &(struct record){RECORD_NOTE, .note = {bytes_of_string(text)}});
}

bool perf_map_look(struct perf_map *map, bool is_last, struct sink sink)
{
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    FILE *file = open_map(map);
    bool is_written = true;
    bool is_partial = false;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; file && is_written && (size = getline(&line, &capacity, file)) > 0;) {
        is_partial = line[size - 1] != '\n' && !is_last;
        if (is_partial)
            break;
        map->offset += (uint64_t)size;
        is_written = take_line(map, line, (size_t)size, sink);
    }
    free(line);
    if (file)
        fclose(file);
    if (!is_partial) /* a line is as old as its beginning */
        map->last_look = now;
    return is_written && (!is_last || note_faults(map, sink));
}
