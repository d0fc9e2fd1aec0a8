#include "profgen/input/script_line.h"

#include "base/proc.h"

/* perf pads an address to this width, and a process's ID to at least the other. */
enum { ADDRESS_WIDTH = 16, PID_WIDTH = 5 };

enum { MAX_WORDS = 32 };

struct word {
    const char *gap, *start, *end;
};

static bool is_branch(const char *at)
{
    uint64_t unused;
    const char *end = has_hex_prefix(at) ? scan_hex(at, &unused) : NULL;
    return end && (*end == '/' || *end == '(');
}

static bool is_hex(const struct word *word, uint64_t *value)
{
    return scan_hex(word->start, value) == word->end;
}

static bool is_time(const struct word *word)
{
    uint64_t unused;
    return scan_text(scan_decimal(scan_text(scan_decimal(word->start, &unused), "."), &unused),
                     ":") == word->end;
}

static bool is_cpu(const struct word *word)
{
    uint64_t unused;
    return scan_text(scan_decimal(scan_text(word->start, "["), &unused), "]") == word->end;
}

/* Of the numbers before the processor, the time or the event, the last. A command may hold some. */
static void read_header(const struct word *words, size_t count, struct script_line *line)
{
    bool is_past_pid = false;
    for (const struct word *word = words; word < words + count; word++) {
        uint64_t number;
        uint64_t thread;
        const char *end = scan_decimal(word->start, &number);
        bool has_thread = scan_decimal(scan_text(end, "/"), &thread) == word->end;
        if ((end == word->end || has_thread) && !is_past_pid)
            line->pid = (uint32_t)number;
        else if (word->end[-1] == ':' && !is_time(word))
            line->event = text_between(word->start, word->end - 1);
        is_past_pid |= has_thread || word->end[-1] == ':' || is_cpu(word);
    }
    line->has_header = count > 0;
}

/* The index of the address, or `count`. In a file that has lost perf's padding, it is the first
 * word of a frame, or the last before the branches. */
static size_t find_address(const struct word *words, size_t count, const struct script_line *line)
{
    uint64_t unused;
    for (size_t i = count; i-- > 0;) {
        if (words[i].end - words[i].gap >= ADDRESS_WIDTH && is_hex(&words[i], &unused))
            return i;
    }
    if (line->is_frame && count > 0 && is_hex(&words[0], &unused))
        return 0;
    if (count == 0 || !is_hex(&words[count - 1], &unused))
        return count;
    bool follows_event =
        count > 1 && words[count - 2].end[-1] == ':' && !is_time(&words[count - 2]);
    return line->branches || follows_event ? count - 1 : count;
}

static struct bytes file_column(const char *start, const char *end)
{
    end = trim_end(start, end);
    if (end == start || end[-1] != ')')
        return (struct bytes){0};
    for (const char *at = end - 1; at > start; at--) {
        if (at[0] == '(' && at[-1] == ' ' && !scan_text(at, "(deleted)"))
            return proc_unmarked_path(text_between(at + 1, end - 1));
    }
    return (struct bytes){0};
}

/* A line without an address starts a sample if it ends as perf's columns do. */
static bool ends_as_header(const struct word *last)
{
    uint64_t unused;
    const char *end = scan_decimal(last->start, &unused);
    return last->end[-1] == ':' || is_cpu(last) ||
           scan_decimal(scan_text(end, "/"), &unused) == last->end ||
           (end == last->end && *end == ' ' && end - last->gap >= PID_WIDTH);
}

static void parse_columns(const char *start, const char *end, struct script_line *line)
{
    struct word words[MAX_WORDS];
    size_t count = 0;
    const char *at = start;
    for (const char *next; (next = skip_blanks(at)) < end && !line->branches;) {
        struct word word = {at, next, MAX(skip_word(next), next + 1)};
        if (is_branch(next))
            line->branches = next;
        else if (count < MAX_WORDS)
            words[count++] = word;
        at = word.end;
    }
    size_t index = find_address(words, count, line);
    line->has_address = index < count && is_hex(&words[index], &line->address);
    if (line->has_address)
        line->file = file_column(words[index].end, line->branches ?: end);
    read_header(words, index, line);
    line->may_be_header = line->has_header;
    if (!line->has_address && !line->branches && (count == 0 || !ends_as_header(&words[count - 1])))
        line->kind = LINE_UNKNOWN;
}

static bool is_remark(const char *at)
{
    static const char *const starts[] = {"#", "Warning:", "Processed ", "Check IO/CPU overload"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (scan_text(at, starts[i]))
            return true;
    }
    return false;
}

/* The forms that make up nearly all of a capture: an address, branches, or both. */
static bool parse_usual(const char *start, const char *first, struct script_line *line)
{
    const char *end = scan_hex(first, &line->address);
    if (!end)
        return false;
    const char *next = skip_blanks(end);
    if (is_branch(next == end ? first : next)) {
        line->branches = next == end ? first : next;
        line->has_address = next != end;
        return true;
    }
    bool is_decimal = *next == '\n' && !line->is_frame && scan_decimal(first, &line->count) == end;
    if (is_decimal && *end == ' ' && end - start >= PID_WIDTH && end - start < ADDRESS_WIDTH)
        return false;
    if (is_decimal && first == start)
        line->kind = LINE_COUNT;
    line->has_address = *next == '\n';
    line->may_be_header = !line->is_frame && (*end == ' ' || end - start == ADDRESS_WIDTH);
    return line->has_address;
}

void script_line_parse(const char *start, const char *end, struct script_line *line)
{
    *line = (struct script_line){.kind = LINE_SAMPLE, .is_frame = *start == '\t', .pid = NO_PID};
    const char *first = skip_blanks(start);
    if (first == end)
        line->kind = LINE_BLANK;
    else if (parse_usual(start, first, line))
        return;
    else if (is_remark(start))
        line->kind = LINE_REMARK;
    else if (memmem(first, (size_t)(end - first), "PERF_RECORD_", strlen("PERF_RECORD_")))
        line->kind = LINE_EVENT;
    else
        parse_columns(start, end, line);
}
