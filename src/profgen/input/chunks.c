#include "profgen/input/chunks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "profgen/input/script_line.h"

void chunks_init(struct chunks *chunks, int fd, const char *name, struct events *events)
{
    struct stat status;
    bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    if (!is_file)
        fcntl(fd, F_SETPIPE_SZ, 2 * CHUNK_SIZE); /* so that the writer runs while we parse */
    *chunks = (struct chunks){.fd = fd,
                              .name = name,
                              .size = is_file ? (uint64_t)status.st_size : 0,
                              .events = events,
                              .rest = NEW_ARRAY(char, CHUNK_SIZE),
                              .kind = events->binary->options->ignores_branches ? SAMPLES_PLAIN
                                                                                : SAMPLES_UNKNOWN};
}

void chunks_deinit(struct chunks *chunks)
{
    free(chunks->rest);
    vector_deinit(&chunks->line_counts);
}

static fw_status fill(struct chunks *chunks, struct chunk *chunk)
{
    memcpy(chunk->text, chunks->rest, chunks->rest_size);
    chunk->size = chunks->rest_size;
    while (chunk->size < CHUNK_SIZE && !chunks->is_finished) {
        ssize_t size = read(chunks->fd, chunk->text + chunk->size, CHUNK_SIZE - chunk->size);
        if (size < 0 && errno != EINTR)
            return FAIL_ERRNO(&chunks->error, "%s", chunks->name);
        chunks->is_finished = size == 0;
        chunk->size += (size_t)MAX(size, 0);
        chunks->done += (uint64_t)MAX(size, 0);
    }
    chunk->text[chunk->size] = '\0';
    return FW_OK;
}

static fw_status check_start(struct chunks *chunks, struct chunk *chunk)
{
    if (scan_text(chunk->text, "PERFILE2"))
        return FAIL_AT(
            &chunks->error, 0,
            "%s is perf's own data, not the text of `perf script`; it goes in --perfdata",
            chunks->name);
    size_t length = strlen(chunk->text);
    if (length < MIN(chunk->size, BUFSIZ))
        return FAIL_AT(
            &chunks->error, length,
            "%s: offset %zu: a zero byte; it is compressed, in UTF-16, or no text at all",
            chunks->name, length);
    if (!memchr(chunk->text, '\n', chunk->size) && memchr(chunk->text, '\r', chunk->size))
        return FAIL_AT(&chunks->error, 0, "%s: its lines end with CR alone; they need LF or CRLF",
                       chunks->name);
    size_t mark = (size_t)(text_after_byte_order_mark(chunk->text) - chunk->text);
    chunk->size -= mark;
    memmove(chunk->text, chunk->text + mark, chunk->size);
    return FW_OK;
}

/* After the last branches or event. Failing those, before the last line that neither continues a
 * call stack nor follows a count. 0 if one line fills the chunk. */
static size_t find_cut(const struct chunk *chunk)
{
    const char *end = memrchr(chunk->text, '\n', chunk->size);
    size_t last_line = end ? (size_t)(end + 1 - chunk->text) : 0;
    size_t fallback = 0;
    bool next_starts_sample = false;
    while (end && (size_t)(end - chunk->text) > CHUNK_SIZE / 2) {
        const char *before = memrchr(chunk->text, '\n', (size_t)(end - chunk->text));
        struct script_line line;
        script_line_parse(before ? before + 1 : chunk->text, end, &line);
        size_t after = (size_t)(end + 1 - chunk->text);
        if (line.branches || line.kind == LINE_EVENT)
            return after;
        if (!fallback && next_starts_sample && line.kind == LINE_SAMPLE && line.has_address)
            fallback = after;
        if (fallback &&
            last_line - after > (chunk->kind == SAMPLES_WITH_STACKS ? CHUNK_SIZE / 4 : BUFSIZ))
            break;
        next_starts_sample = !line.is_frame;
        end = before;
    }
    return fallback ?: last_line;
}

/* Branches have a call stack if an address comes before them, and none on their own line. */
static enum sample_kind find_kind(const struct chunk *chunk)
{
    const char *limit = chunk->text + chunk->size;
    if (!memmem(chunk->text, chunk->size, "/0x", 3) && !memmem(chunk->text, chunk->size, "/0X", 3))
        return SAMPLES_UNKNOWN;
    bool follows_address = false;
    for (const char *start = chunk->text, *end; start < limit; start = end + 1) {
        struct script_line line;
        script_line_parse(start, end = rawmemchr(start, '\n'), &line);
        if (line.branches)
            return follows_address && !line.has_address ? SAMPLES_WITH_STACKS : SAMPLES_BRANCHES;
        follows_address |= line.kind == LINE_SAMPLE && line.has_address;
    }
    return SAMPLES_UNKNOWN;
}

/* Samples hardly ever hold a capital F, so the search for one is fast. */
static void read_events(struct chunks *chunks, const struct chunk *chunk)
{
    const char *limit = chunk->text + chunk->size;
    const char *counted = chunk->text;
    uint32_t line = 0;
    for (const char *at = chunk->text; (at = memchr(at, 'F', (size_t)(limit - at))); at++) {
        const char *fields = at - chunk->text >= 3 ? scan_text(at - 3, "PERF_RECORD_") : NULL;
        if (!fields)
            continue;
        for (; counted <= at; line++)
            counted = (const char *)rawmemchr(counted, '\n') + 1;
        at = counted - 1;
        uint64_t position = position_of(chunk->number, line);
        bool is_cut = chunk->may_be_cut && counted == limit;
        if (!is_cut && !events_read(chunks->events, fields, at, position))
            tally_add(&chunks->tally, FAULT_UNREADABLE_EVENT, 1, position);
    }
}

static fw_status take(struct chunks *chunks, struct chunk *chunk)
{
    chunk->number = (uint32_t)chunks->line_counts.count;
    chunk->kind = chunks->kind;
    TRY(fill(chunks, chunk));
    if (chunk->number == 0)
        TRY(check_start(chunks, chunk));
    size_t cut = chunks->is_finished ? chunk->size : find_cut(chunk);
    if (cut == 0 && chunk->size > 0)
        return FAIL_AT(&chunks->error, chunks->done - chunk->size,
                       "%s: offset %" PRIu64 ": a line of more than %d bytes", chunks->name,
                       chunks->done - chunk->size, CHUNK_SIZE);
    chunks->rest_size = chunk->size - cut;
    memcpy(chunks->rest, chunk->text + cut, chunks->rest_size);
    chunk->size = cut;
    chunk->may_be_cut = cut > 0 && chunk->text[cut - 1] != '\n';
    if (chunk->may_be_cut)
        chunk->text[chunk->size++] = '\n';
    chunk->kind = chunks->kind = chunks->kind ?: find_kind(chunk);
    read_events(chunks, chunk);
    PUSH(&chunks->line_counts, 0);
    return FW_OK;
}

bool chunks_next(struct chunks *chunks, struct chunk *chunk)
{
    if (chunks->is_finished || chunks->status != FW_OK)
        return false;
    chunks->status = take(chunks, chunk);
    const struct profgen_options *options = chunks->events->binary->options;
    if (options->show_progress)
        options->show_progress(chunks->name, chunks->done, chunks->size);
    return chunks->status == FW_OK;
}

uint64_t chunks_line_of(const struct chunks *chunks, uint64_t position)
{
    uint64_t line = (uint32_t)position;
    for (size_t i = 0; i < position >> 32; i++)
        line += chunks->line_counts.items[i];
    return line;
}
