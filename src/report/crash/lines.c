#include "report/crash/lines.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/names.h"

/* ---- Fields. One that is absent or null has its zero. ---- */

static json_t *field(struct line_reader *reader, const char *key, json_type type)
{
    json_t *value = json_object_get(reader->line, key);
    if (value && json_typeof(value) == type)
        return value;
    if (value && !json_is_null(value) && !(type == JSON_TRUE && json_is_false(value)))
        reader->bad_key = key;
    return NULL;
}

static const char *text_of(struct line_reader *reader, const char *key)
{
    return crash_keep(reader->crash, json_string_value(field(reader, key, JSON_STRING)));
}

static const char *needed_text(struct line_reader *reader, const char *key)
{
    return text_of(reader, key) ?: (reader->bad_key = key, "");
}

static int64_t number_of(struct line_reader *reader, const char *key)
{
    return json_integer_value(field(reader, key, JSON_INTEGER));
}

static bool flag_of(struct line_reader *reader, const char *key)
{
    return field(reader, key, JSON_TRUE) != NULL;
}

static uint64_t address_of(struct line_reader *reader, const char *key)
{
    const char *text = json_string_value(field(reader, key, JSON_STRING)) ?: "0";
    char *end;
    uint64_t address = strtoull(text, &end, 16);
    if (*end != '\0' || !isxdigit((unsigned char)*text))
        reader->bad_key = key;
    return address;
}

static struct bytes bytes_of(struct line_reader *reader, const char *key)
{
    const char *text = json_string_value(field(reader, key, JSON_STRING)) ?: "";
    struct writer bytes = writer_growing();
    for (; isxdigit((unsigned char)text[0]) && isxdigit((unsigned char)text[1]); text += 2)
        write_u8(&bytes, (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16));
    if (*text != '\0')
        reader->bad_key = key;
    reader->crash->is_out_of_memory |= bytes.failed;
    struct bytes kept =
        bytes.size > 0 ? crash_keep_bytes(reader->crash, writer_bytes(&bytes)) : (struct bytes){0};
    writer_deinit(&bytes);
    return kept;
}

static struct address_range image_of(struct line_reader *reader)
{
    return (struct address_range){address_of(reader, "image"), number_of(reader, "image_size")};
}

static const char *demangled(struct crash *crash, const char *name)
{
    struct arena arena = {0};
    const char *shown = name ? name_of_published(&arena, name) : NULL;
    shown = crash_keep(crash, shown ?: name);
    arena_deinit(&arena);
    return shown;
}

/* Adds an item unless one of its fields was bad. */
#define ADD(reader, vector, ...)                                                                   \
    __extension__({                                                                                \
        __typeof__(*(reader)->crash->vector.items) item_ = __VA_ARGS__;                            \
        !(reader)->bad_key && !crash_push((reader)->crash, vector, item_);                         \
    })

/* ---- The process ---- */

static void take_report(struct line_reader *reader)
{
    struct crash *crash = reader->crash;
    crash->kind = needed_text(reader, "kind");
    crash->arch_name = needed_text(reader, "arch");
    crash->arch = arch_by_name(crash->arch_name);
    crash->program = text_of(reader, "program");
    crash->kernel = text_of(reader, "kernel");
    crash->glibc = text_of(reader, "glibc");
    crash->writer_version = text_of(reader, "framewright");
    crash->pid = number_of(reader, "pid");
    crash->time = number_of(reader, "time");
}

static void take_reason(struct line_reader *reader)
{
    reader->crash->reason = needed_text(reader, "text");
}

static void take_message(struct line_reader *reader)
{
    struct bytes text = bytes_of_string(needed_text(reader, "text"));
    while (text.size > 0 && isspace(text.data[text.size - 1]))
        text.size--;
    reader->crash->message = (const char *)crash_keep_bytes(reader->crash, text).data;
}

static void take_exception(struct line_reader *reader)
{
    const char prefix[] = "typeinfo for ";
    const char *mangled = needed_text(reader, "mangled_type");
    const char *name = demangled(reader->crash, crash_format(reader->crash, "_ZTI%s", mangled));
    reader->crash->exception = text_starts_with(name, prefix) ? name + strlen(prefix) : mangled;
}

static void take_module(struct line_reader *reader)
{
    const char *path =
        (const char *)bytes_of(reader, "path_bytes").data ?: needed_text(reader, "path");
    ADD(reader, modules,
        {address_of(reader, "start"), address_of(reader, "end"), address_of(reader, "bias"), path,
         path_base_name(path), bytes_of(reader, "build_id"), image_of(reader)});
}

static void take_registers(struct line_reader *reader)
{
    const char *key;
    json_t *value;
    reader->crash->registers.count = 0;
    ADD(reader, registers, {"pc", address_of(reader, "pc")});
    json_object_foreach(reader->line, key, value)
    {
        if (strcmp(key, "type") == 0 || strcmp(key, "pc") == 0)
            continue;
        const char *name = crash_keep(reader->crash, key);
        ADD(reader, registers, {name, address_of(reader, name)});
    }
}

static void take_memory(struct line_reader *reader)
{
    ADD(reader, memory, {address_of(reader, "address"), bytes_of(reader, "bytes")});
}

static void take_code(struct line_reader *reader)
{
    ADD(reader, code,
        {address_of(reader, "start"), address_of(reader, "end"),
         demangled(reader->crash, text_of(reader, "function")) ?: "[unnamed]", NULL});
}

static void take_mapping(struct line_reader *reader)
{
    ADD(reader, mappings,
        {address_of(reader, "start"), address_of(reader, "end"), text_of(reader, "path") ?: "",
         text_of(reader, "access") ?: ""});
}

static void take_mappings(struct line_reader *reader)
{
    reader->crash->knows_mappings = number_of(reader, "count") > 0;
}

static void take_annotation(struct line_reader *reader)
{
    ADD(reader, annotations, {needed_text(reader, "key"), needed_text(reader, "value")});
}

static const char *word_of(struct line_reader *reader)
{
    const char *text = needed_text(reader, "text");
    return flag_of(reader, "cut") ? crash_format(reader->crash, "%s...", text) : text;
}

static void take_argument(struct line_reader *reader)
{
    ADD(reader, arguments, word_of(reader));
}

static void take_variable(struct line_reader *reader)
{
    ADD(reader, variables, word_of(reader));
}

static void take_event(struct line_reader *reader)
{
    ADD(reader, events,
        {number_of(reader, "ms_ago"), number_of(reader, "count"), needed_text(reader, "kind"),
         text_of(reader, "text") ?: "", address_of(reader, "address")});
}

static void take_note(struct line_reader *reader)
{
    const char *detail = text_of(reader, "detail");
    ADD(reader, notes,
        crash_format(reader->crash, "%s%s%s", needed_text(reader, "text"), detail ? ": " : "",
                     detail ?: ""));
}

static void take_failure(struct line_reader *reader)
{
    ADD(reader, notes,
        crash_format(reader->crash, "the report failed at %s: %s", needed_text(reader, "subject"),
                     text_of(reader, "cause") ?: "a fault"));
}

static void take_end(struct line_reader *reader)
{
    reader->crash->is_whole = true;
}

static void take_section(struct line_reader *reader)
{
    ADD(reader, sections, {text_of(reader, "name") ?: "", text_of(reader, "text") ?: ""});
}

static void take_file(struct line_reader *reader)
{
    ADD(reader, files, needed_text(reader, "path"));
}

static void take_agent(struct line_reader *reader)
{
    ADD(reader, agents, {needed_text(reader, "name"), text_of(reader, "failure")});
}

/* ---- A thread, and the lines that belong to it ---- */

static struct crash_thread *last_thread(const struct line_reader *reader)
{
    return &reader->crash->threads.items[reader->crash->threads.count - 1];
}

/* Even a damaged one is added, or its frames would go to the thread before. */
static void take_thread(struct line_reader *reader)
{
    struct crash *crash = reader->crash;
    struct crash_thread thread = {number_of(reader, "tid"), text_of(reader, "name"),
                                  text_of(reader, "no_stack"),
                                  .frames.first = (uint32_t)crash->frames.count,
                                  .phases.first = (uint32_t)crash->phases.count};
    thread.is_aftermath =
        crash->threads.count == 1 && thread.tid != 0 && thread.tid == crash->threads.items[0].tid;
    crash_push(crash, threads, thread);
    reader->next_frame = 0;
}

static void take_signal(struct line_reader *reader)
{
    int64_t number = number_of(reader, "number");
    last_thread(reader)->signal = (struct crash_signal){
        number,
        number_of(reader, "code"),
        number_of(reader, "sender"),
        text_of(reader, "name") ?: crash_format(reader->crash, "signal %lld", (long long)number),
        text_of(reader, "cause"),
        text_of(reader, "access"),
        address_of(reader, "address"),
        field(reader, "code", JSON_INTEGER),
        field(reader, "sender", JSON_INTEGER),
        field(reader, "address", JSON_STRING),
        flag_of(reader, "overflow")};
}

static void take_phase(struct line_reader *reader)
{
    if (flag_of(reader, "lost"))
        last_thread(reader)->has_lost_phases = true;
    else if (ADD(reader, phases, {text_of(reader, "what") ?: "", text_of(reader, "subject")}))
        last_thread(reader)->phases.count++;
}

static void take_frame(struct line_reader *reader)
{
    const char *kind = text_of(reader, "kind");
    struct crash_frame frame = {address_of(reader, "pc"), address_of(reader, "sp"),
                                reader->next_frame++,
                                .kind = !kind                              ? FRAME_IS_NATIVE
                                        : strcmp(kind, "interpreted") == 0 ? FRAME_IS_INTERPRETED
                                                                           : FRAME_IS_GENERATED,
                                text_of(reader, "found_by")};
    struct address_range image = image_of(reader);
    uint64_t start = address_of(reader, "start");
    frame.place = crash_add_place(reader->crash, frame.pc - !flag_of(reader, "exact"));
    if (frame.place == NO_INDEX || !ADD(reader, frames, frame))
        return;
    last_thread(reader)->frames.count++;
    struct crash_place *place = &reader->crash->places.items[frame.place];
    if (!place->is_in_stack && kind) {
        *place = (struct crash_place){place->address, image, .function_start = start,
                                      .sources.first = (uint32_t)reader->crash->sources.count};
        reader->open_place = frame.place;
    }
    place->is_in_stack = true;
}

static void take_source(struct line_reader *reader)
{
    const char *name = text_of(reader, "function");
    if (reader->open_place != NO_INDEX &&
        ADD(reader, sources,
            {name && *name ? demangled(reader->crash, name) : "[unnamed]", text_of(reader, "file"),
             number_of(reader, "line"), number_of(reader, "column")}))
        reader->crash->places.items[reader->open_place].sources.count++;
}

static void take_skipped(struct line_reader *reader)
{
    reader->next_frame += (uint32_t)number_of(reader, "count");
}

static void take_stack_end(struct line_reader *reader)
{
    last_thread(reader)->is_complete = flag_of(reader, "complete");
    last_thread(reader)->end = needed_text(reader, "reason");
}

void lines_take(struct line_reader *reader, const char *type)
{
#define OF_THREAD(name) {#name, take_##name, true}
#define OF_PROCESS(name) {#name, take_##name, false}
    static const struct {
        const char *type;
        void (*take)(struct line_reader *reader);
        bool is_of_thread;
    } types[] = {
        OF_THREAD(frame),     OF_THREAD(source),    OF_THREAD(skipped),     OF_THREAD(stack_end),
        OF_THREAD(signal),    OF_THREAD(phase),     OF_PROCESS(thread),     OF_PROCESS(report),
        OF_PROCESS(reason),   OF_PROCESS(message),  OF_PROCESS(exception),  OF_PROCESS(module),
        OF_PROCESS(memory),   OF_PROCESS(code),     OF_PROCESS(registers),  OF_PROCESS(mapping),
        OF_PROCESS(mappings), OF_PROCESS(argument), OF_PROCESS(annotation), OF_PROCESS(variable),
        OF_PROCESS(event),    OF_PROCESS(note),     OF_PROCESS(failure),    OF_PROCESS(end),
        OF_PROCESS(section),  OF_PROCESS(file),     OF_PROCESS(agent),
    };
    if (strcmp(type, "source") != 0)
        reader->open_place = NO_INDEX;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(type, types[i].type) != 0)
            continue;
        /* The thread's own line is lost. */
        const struct crash *crash = reader->crash;
        if (types[i].is_of_thread && (crash->threads.count == 0 || last_thread(reader)->end)) {
            json_t *line = reader->line;
            reader->line = NULL;
            take_thread(reader);
            reader->line = line;
        }
        if (!crash->is_out_of_memory)
            types[i].take(reader);
        return;
    }
}
