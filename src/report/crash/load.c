/* A report that went to standard error may have been mixed with a log, and saved by any editor. So
 * only lines with an object count, and each from its first brace. */
#include "report/crash/load.h"

#include <inttypes.h>
#include <setjmp.h>

#include "base/error.h"
#include "report/crash/lines.h"

enum { MAX_REPORT_MEGABYTES = 1024, MAX_NAMED_DAMAGE = 5 };

struct loading {
    const char *name;
    struct line_reader reader;
    uint64_t line_number, damaged_lines;
    bool has_other_report;
    /* The state after the last line that was in order. What follows it may be a torn tail. */
    struct {
        uint64_t line_number, damaged_lines;
        size_t note_count;
    } intact;
};

static bool is_utf16(struct bytes contents)
{
    return bytes_start_with(contents, "\xff\xfe") || bytes_start_with(contents, "\xfe\xff");
}

static bool has_format_name(struct bytes text)
{
    const char name[] = "\"" SNAPSHOT_FORMAT "\"";
    return text.size > 0 && memmem(text.data, text.size, name, strlen(name));
}

bool crash_is_meant(struct bytes contents)
{
    return !bytes_start_with(contents, PROFILE_MAGIC) &&
           (is_utf16(contents) || bytes_start_with(contents, "{") || has_format_name(contents));
}

static void note_damage(struct loading *loading, const char *cause)
{
    struct crash *crash = loading->reader.crash;
    loading->reader.open_place = NO_INDEX;
    if (loading->damaged_lines++ < MAX_NAMED_DAMAGE)
        crash_push(crash, notes,
                   crash_format(crash, "%s:%" PRIu64 ": this line is damaged: %s", loading->name,
                                loading->line_number, cause));
}

static void mark_intact(struct loading *loading)
{
    loading->intact.line_number = loading->line_number;
    loading->intact.damaged_lines = loading->damaged_lines;
    loading->intact.note_count = loading->reader.crash->notes.count;
}

/* One note says that the report is cut short, and stands for all the damage after the cut. */
static void forget_torn_tail(struct loading *loading)
{
    if (loading->intact.line_number == 0 || loading->has_other_report)
        return;
    loading->line_number = loading->intact.line_number + 1;
    loading->damaged_lines = loading->intact.damaged_lines;
    loading->reader.crash->notes.count = loading->intact.note_count;
}

static fw_status check_header(const struct loading *loading, json_t *line, fw_error *error)
{
    json_int_t version = json_integer_value(json_object_get(line, "version"));
    if (version < 1)
        return FAIL(error, FW_ERROR_FORMAT, "%s:%" PRIu64 ": the report has no version",
                    loading->name, loading->line_number);
    if (version > SNAPSHOT_VERSION)
        return FAIL(error, FW_ERROR_UNSUPPORTED,
                    "%s:%" PRIu64 ": the report has version %lld, and this program reads up to %d; "
                    "use a later Framewright",
                    loading->name, loading->line_number, version, SNAPSHOT_VERSION);
    return FW_OK;
}

static fw_status take_object(struct loading *loading, json_t *line, fw_error *error)
{
    struct line_reader *reader = &loading->reader;
    struct crash *crash = reader->crash;
    const char *type = json_string_value(json_object_get(line, "type")) ?: "";
    bool is_header = strcmp(type, "report") == 0;
    if (is_header && crash->kind) {
        loading->has_other_report = true;
        crash_push(crash, notes,
                   crash_format(crash, "%s:%" PRIu64 ": another report begins, and is not shown",
                                loading->name, loading->line_number));
    } else if (is_header || crash->kind) {
        TRY(is_header ? check_header(loading, line, error) : FW_OK);
        reader->line = line;
        reader->bad_key = NULL;
        lines_take(reader, type);
        if (reader->bad_key)
            note_damage(loading, crash_format(crash, "its \"%s\" is not valid", reader->bad_key));
        else if (*type)
            mark_intact(loading);
    }
    return FW_OK;
}

static jmp_buf no_memory;

static void *allocate_or_leave(size_t size)
{
    void *block = malloc(size);
    if (!block)
        longjmp(no_memory, 1);
    return block;
}

/* Jansson's parser overruns a buffer that it has failed to enlarge, so it never sees a failure.
 * What it has allocated by then is lost. */
static bool parse(struct bytes text, json_t **value, json_error_t *problem)
{
    if (setjmp(no_memory) != 0) {
        json_set_alloc_funcs(malloc, free);
        return false;
    }
    json_set_alloc_funcs(allocate_or_leave, free);
    *value = json_loadb((const char *)text.data, text.size, JSON_DISABLE_EOF_CHECK, problem);
    json_set_alloc_funcs(malloc, free);
    return true;
}

static fw_status take_line(struct loading *loading, struct bytes text, fw_error *error)
{
    struct crash *crash = loading->reader.crash;
    const uint8_t *brace = memchr(text.data, '{', text.size);
    if (!brace || !(crash->kind || has_format_name(text)))
        return FW_OK;
    json_error_t problem;
    json_t *line;
    if (!parse((struct bytes){brace, text.size - (size_t)(brace - text.data)}, &line, &problem))
        return FAIL_MEMORY(error);
    if (!line && !crash->kind)
        return FAIL(error, FW_ERROR_FORMAT,
                    "%s:%" PRIu64 ": the report's first line is damaged: %s", loading->name,
                    loading->line_number, problem.text);
    if (!line)
        note_damage(loading, problem.text);
    fw_status status = line ? take_object(loading, line, error) : FW_OK;
    json_decref(line);
    return status;
}

/* Each kind of item begins with its address. */
static int compare_addresses(const void *left, const void *right)
{
    return THREE_WAY(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void drop_covered_memory(struct crash *crash)
{
    size_t count = 0;
    uint64_t covered = 0;
    for (size_t i = 0; i < crash->memory.count; i++) {
        struct crash_memory piece = crash->memory.items[i];
        if (piece.address + piece.bytes.size > covered) {
            covered = piece.address + piece.bytes.size;
            crash->memory.items[count++] = piece;
        }
    }
    crash->memory.count = count;
}

/* Each call of fw_crash_dump_text has left a piece. */
static void join_sections(struct crash *crash)
{
    struct interner names = {0};
    VECTOR(struct writer) texts = {0};
    for (size_t i = 0; i < crash->sections.count && !crash->is_out_of_memory; i++) {
        struct crash_pair piece = crash->sections.items[i];
        uint32_t index = interner_add(&names, bytes_of_string(piece.key));
        if (index == NO_INDEX || (index >= texts.count && !vector_push(&texts, writer_growing()))) {
            crash->is_out_of_memory = true;
        } else {
            crash->sections.items[index].key = piece.key;
            write_text(&texts.items[index], piece.value);
        }
    }
    crash->sections.count = texts.count;
    for (size_t i = 0; i < texts.count; i++)
        crash->sections.items[i].value = crash_keep_written(crash, &texts.items[i]);
    vector_deinit(&texts);
    interner_deinit(&names);
}

static void finish(const struct loading *loading, struct crash *crash)
{
    vector_sort(&crash->modules, compare_addresses);
    vector_sort(&crash->memory, compare_addresses);
    vector_sort(&crash->mappings, compare_addresses);
    vector_sort(&crash->code, compare_addresses);
    drop_covered_memory(crash);
    join_sections(crash);
    if (loading->damaged_lines > MAX_NAMED_DAMAGE)
        crash_push(crash, notes,
                   crash_format(crash, "%s: %" PRIu64 " lines are damaged in all", loading->name,
                                loading->damaged_lines));
    if (!crash->is_whole)
        crash_push(crash, notes,
                   crash_format(crash, "%s is cut short at line %" PRIu64 ": this is all it holds",
                                loading->name, loading->line_number));
}

fw_status crash_load(struct crash *crash, const char *name, struct bytes contents, fw_error *error)
{
    if (is_utf16(contents))
        return FAIL(error, FW_ERROR_FORMAT, "%s: it is in UTF-16; save it as UTF-8", name);
    if (contents.size > (size_t)MAX_REPORT_MEGABYTES << 20)
        return FAIL(error, FW_ERROR_UNSUPPORTED, "%s: it is over the limit of %d MB", name,
                    MAX_REPORT_MEGABYTES);
    struct loading loading = {name, .reader = {crash, .open_place = NO_INDEX}};
    const char separator =
        contents.size > 0 && !memchr(contents.data, '\n', contents.size) ? '\r' : '\n';
    for (size_t at = 0; at < contents.size && !loading.has_other_report;) {
        const uint8_t *start = contents.data + at;
        const uint8_t *end = memchr(start, separator, contents.size - at);
        struct bytes text = {start, end ? (size_t)(end - start) : contents.size - at};
        loading.line_number++;
        TRY(take_line(&loading, text, error));
        at += text.size + 1;
    }
    if (!crash->kind)
        return FAIL(error, FW_ERROR_FORMAT,
                    "%s: no line begins a raw crash report, which has one JSON object on each line",
                    name);
    if (!crash->is_whole)
        forget_torn_tail(&loading);
    finish(&loading, crash);
    return crash->is_out_of_memory ? FAIL_MEMORY(error) : FW_OK;
}
