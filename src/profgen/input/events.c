#include "profgen/input/events.h"

#include "base/memory.h"
#include "base/proc.h"
#include "profgen/common/counts.h"
#include "profgen/input/script_line.h"

/* perf keeps this much of a build ID, and may fill a shorter one up with zeroes. */
enum { PERF_BUILD_ID_SIZE = 20 };

struct mmap {
    uint64_t pid, start, size, offset;
    struct bytes id, file;
    bool is_code;
};

void events_init(struct events *events, const struct binary *binary)
{
    *events = (struct events){.binary = binary, .changed_file = NO_INDEX};
}

void events_deinit(struct events *events)
{
    vector_deinit(&events->list);
    interner_deinit(&events->files);
    vector_deinit(&events->identities);
}

static enum identity identity_of(const struct binary *binary, struct bytes hex)
{
    struct bytes id = binary->build_id;
    if (id.size == 0 || hex.size == 0)
        return IDENTITY_UNKNOWN;
    bool is_same = hex.size >= 2 * MIN(id.size, PERF_BUILD_ID_SIZE);
    for (size_t i = 0; i < hex.size; i++) {
        unsigned byte = i / 2 < id.size ? id.data[i / 2] : 0;
        is_same &= hex_digits[hex.data[i]] == 1 + (i % 2 ? byte & 0xf : byte >> 4);
    }
    return is_same ? IDENTITY_SAME : IDENTITY_DIFFERS;
}

static uint32_t add_file(struct events *events, struct bytes file)
{
    uint32_t index = intern(&events->files, file);
    EXTEND_TO(&events->identities, index);
    return index;
}

void events_read_build_id(struct events *events, const char *line)
{
    const char *end = skip_word(line);
    const char *name = skip_blanks(end);
    struct bytes file = text_between(name, strchrnul(name, '\n'));
    uint32_t index = add_file(events, file);
    enum identity identity = identity_of(events->binary, text_between(line, end));
    if (events->identities.items[index] != IDENTITY_SAME)
        events->identities.items[index] = (uint8_t)identity;
    if (identity == IDENTITY_DIFFERS && binary_has_name(events->binary, file))
        events->changed_file = index;
}

static const char *scan_pid(const char *at, uint64_t *pid)
{
    *pid = NO_PID;
    return scan_text(at, "-1") ?: scan_decimal(at, pid);
}

/* PID/TID: [START(SIZE) @ OFFSET {DEVICE INODE GENERATION | <BUILD ID>}]: PROTECTION FILE */
static bool parse_mmap(const char *at, const char *end, struct mmap *mmap)
{
    uint64_t thread;
    at = scan_text(scan_pid(scan_text(scan_pid(skip_blanks(at), &mmap->pid), "/"), &thread), ":");
    at = scan_hex(scan_text(at ? skip_blanks(at) : NULL, "["), &mmap->start);
    at = scan_hex(scan_text(scan_hex(scan_text(at, "("), &mmap->size), ") @ "), &mmap->offset);
    const char *close = at ? memchr(at, ']', (size_t)(end - at)) : NULL;
    if (!close || close[1] != ':')
        return false;
    const char *id = scan_text(at, " <");
    mmap->id = id && close > id ? text_between(id, close - 1) : (struct bytes){0};
    const char *protection = skip_blanks(close + 2);
    at = skip_word(protection);
    mmap->is_code = memchr(protection, 'x', (size_t)(at - protection));
    at = skip_blanks(at);
    mmap->file = proc_unmarked_path(text_between(at, trim_end(at, end)));
    return mmap->file.size > 0;
}

/* Two segments may share a page of the file. Then the one that agrees with the last event is
 * meant, or else the one that starts there. False if the event maps no code of the binary. */
static bool find_origin(const struct events *events, const struct mmap *mmap, uint64_t *origin)
{
    const struct binary *binary = events->binary;
    *origin = mmap->start - binary->code_base + binary->code.origin;
    if (binary->options->is_kernel)
        return true;
    int best = 0;
    FOR_EACH (segment, &binary->code_segments) {
        if (segment->offset >= count_sum(mmap->offset, mmap->size) ||
            mmap->offset >= segment->offset + segment->size)
            continue;
        uint64_t own =
            mmap->start - mmap->offset + segment->offset - segment->address + binary->code.origin;
        int rank = events->maps_binary && own == events->last_origin ? 3
                   : page_start(segment->offset) == mmap->offset     ? 2
                                                                     : 1;
        if (rank > best) {
            best = rank;
            *origin = own;
        }
    }
    return best > 0;
}

static bool is_binary(struct events *events, const struct mmap *mmap)
{
    uint32_t file = add_file(events, mmap->file);
    enum identity identity =
        identity_of(events->binary, mmap->id) ?: events->identities.items[file];
    bool has_name = binary_has_name(events->binary, mmap->file);
    if (identity == IDENTITY_DIFFERS && has_name)
        events->changed_file = file;
    return identity == IDENTITY_SAME || (identity == IDENTITY_UNKNOWN && has_name);
}

static void add_mmap(struct events *events, const struct mmap *mmap, uint64_t position)
{
    const struct profgen_options *options = events->binary->options;
    struct event event = {.position = position,
                          .start = mmap->start,
                          .size = mmap->size,
                          .pid = (uint32_t)mmap->pid,
                          .kind = MAPS_OTHER};
    uint64_t origin;
    if (is_binary(events, mmap) && find_origin(events, mmap, &origin)) {
        if (options->pid != NOT_SET && options->pid != event.pid && event.pid != NO_PID) {
            events->maps_binary_elsewhere = true;
        } else {
            event.kind = MAPS_BINARY;
            event.file = interner_key(&events->files, add_file(events, mmap->file));
            event.file_size = (uint32_t)mmap->file.size;
            event.start = events->last_origin = origin;
            event.size = events->binary->code.end;
            events->maps_binary = true;
        }
    }
    PUSH(&events->list, event);
}

/* (PID:TID):(PARENT'S PID:TID). A thread's parent is its process. */
static void read_fork(struct events *events, const char *at, uint64_t position)
{
    uint64_t pid = 0;
    uint64_t thread = 0;
    uint64_t parent = 0;
    at = scan_decimal(scan_text(scan_decimal(at, &pid), ":"), &thread);
    if (scan_decimal(scan_text(at, "):("), &parent))
        PUSH(&events->list, (struct event){.position = position,
                                           .pid = (uint32_t)thread,
                                           .parent = (uint32_t)(thread == pid ? parent : pid),
                                           .kind = FORKS});
}

bool events_read(struct events *events, const char *at, const char *end, uint64_t position)
{
    const char *fields = scan_text(at, "MMAP2") ?: scan_text(at, "MMAP");
    struct mmap mmap;
    if (!fields) {
        read_fork(events, scan_text(at, "FORK("), position);
        return true;
    }
    if (!parse_mmap(fields, end, &mmap))
        return false;
    if (mmap.is_code || mmap.pid == NO_PID) /* perf may give the kernel no protection */
        add_mmap(events, &mmap, position);
    return true;
}
