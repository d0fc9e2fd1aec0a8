/* The report as one JSON object, which docs/formats.md defines. */
#include <errno.h>
#include <jansson.h>

#include "base/text.h"
#include "report/crash/blame.h"
#include "report/crash/explain.h"
#include "report/crash/print.h"
#include "report/json.h"

enum { JSON_REPORT_VERSION = 1 };

/* A symbol or a path need not be UTF-8. */
static json_t *text(const char *string)
{
    errno = 0;
    json_t *value = string ? json_string(string) : json_null();
    char *clean = value || errno == ENOMEM ? NULL : text_clean(string);
    value = value ?: json_string(clean);
    free(clean);
    return value;
}

static json_t *number_if(bool is_known, int64_t value)
{
    return is_known ? json_integer(value) : json_null();
}

static void append(struct crash *crash, json_t *array, json_t *value)
{
    crash->is_out_of_memory |= json_array_append_new(array, value) != 0;
}

#define ARRAY_OF(crash, vector, convert)                                                           \
    __extension__({                                                                                \
        json_t *array_ = json_array();                                                             \
        for (size_t i_ = 0; i_ < (crash)->vector.count; i_++)                                      \
            append(crash, array_, convert(crash, &(crash)->vector.items[i_]));                     \
        array_;                                                                                    \
    })

static json_t *of_text(struct crash *crash, const char *const *string)
{
    (void)crash;
    return text(*string);
}

static json_t *of_source(const struct crash *crash, const struct crash_frame *frame, size_t index)
{
    static const char *const kinds[] = {"native", "generated", "interpreted"};
    const struct crash_place *place = crash_place_of(crash, frame);
    const struct crash_module *module = place->module;
    const struct crash_source *source =
        place->sources.count ? crash_source(crash, place, index) : &(struct crash_source){0};
    return json_pack("{sI so so so so so sb ss so so so}", "number", (json_int_t)frame->number,
                     "pc", json_of_address(frame->pc), "function", text(source->function), "file",
                     text(source->file), "line", number_if(source->line, (int64_t)source->line),
                     "column", number_if(source->column, (int64_t)source->column), "inlined",
                     index + 1 < place->sources.count, "kind", kinds[frame->kind], "module",
                     text(module ? module->path : NULL), "offset",
                     module ? json_of_address(frame->pc - module->bias) : json_null(), "found_by",
                     text(frame->found_by ?: "table"));
}

static json_t *of_signal(const struct crash_signal *signal)
{
    if (signal->number == 0)
        return json_null();
    return json_pack("{sI so so so so so sb so}", "number", (json_int_t)signal->number, "name",
                     text(signal->name), "code", number_if(signal->has_code, signal->code), "cause",
                     text(signal->cause), "address",
                     signal->has_address ? json_of_address(signal->address) : json_null(), "access",
                     text(signal->access), "overflow", signal->is_overflow, "sender",
                     number_if(signal->has_sender, signal->sender));
}

static json_t *of_thread(struct crash *crash, const struct crash_thread *thread)
{
    json_t *phases = json_array();
    for (size_t i = thread->phases.count; i-- > 0;) {
        const struct crash_pair *phase = &crash->phases.items[thread->phases.first + i];
        append(crash, phases,
               json_pack("{so so}", "what", text(phase->key), "subject", text(phase->value)));
    }
    json_t *frames = json_array();
    for (size_t i = 0; i < thread->frames.count; i++) {
        const struct crash_frame *frame = crash_frame(crash, thread, i);
        for (size_t at = 0; at < MAX(crash_place_of(crash, frame)->sources.count, 1); at++)
            append(crash, frames, of_source(crash, frame, at));
    }
    return json_pack("{sI so so sb so sb so sb so}", "tid", (json_int_t)thread->tid, "name",
                     text(thread->name), "signal", of_signal(&thread->signal), "in_handler",
                     thread->is_aftermath, "phases", phases, "phases_lost", thread->has_lost_phases,
                     "frames", frames, "complete", thread->is_complete, "end",
                     text(thread->no_stack ?: thread->end));
}

static json_t *of_register(struct crash *crash, const struct crash_register *which)
{
    if (is_register_withheld(crash, which))
        return json_pack("{so sn sn}", "name", text(which->name), "value", "points_at");
    return json_pack("{so so so}", "name", text(which->name), "value",
                     json_of_address(which->value), "points_at",
                     text(explain_register(crash, which)));
}

static json_t *of_module(struct crash *crash, const struct crash_module *module)
{
    return json_pack("{so so so so}", "path", text(module->path), "build_id",
                     text(crash_build_id(crash, module)), "start", json_of_address(module->start),
                     "end", json_of_address(module->end));
}

static json_t *of_event(struct crash *crash, const struct crash_event *event)
{
    (void)crash;
    return json_pack("{sI so so so sI}", "ms_ago", (json_int_t)event->ms_ago, "kind",
                     text(event->kind), "text", text(event->text), "address",
                     event->address ? json_of_address(event->address) : json_null(), "count",
                     (json_int_t)MAX(event->count, 1));
}

static json_t *of_section(struct crash *crash, const struct crash_pair *section)
{
    (void)crash;
    return json_pack("{so so}", "name", text(section->key), "text", text(section->value));
}

static json_t *of_agent(struct crash *crash, const struct crash_pair *agent)
{
    (void)crash;
    return json_pack("{so so}", "name", text(agent->key), "failure", text(agent->value));
}

static json_t *of_annotations(struct crash *crash)
{
    json_t *object = json_object();
    for (size_t i = 0; i < crash->annotations.count; i++) {
        const struct crash_pair *pair = &crash->annotations.items[i];
        crash->is_out_of_memory |= json_object_set_new(object, pair->key, text(pair->value)) != 0;
    }
    return object;
}

static json_t *of_crash(struct crash *crash)
{
    struct blame blame = crash_blame(crash);
    struct crash_instruction instruction = explain_instruction(crash);
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"version", json_integer(JSON_REPORT_VERSION)},
        {"kind", text(crash->kind)},
        {"headline", text(crash_headline(crash))},
        {"signature", text(blame.signature)},
        {"signal", blame.signature ? of_signal(&crash->threads.items[0].signal) : json_null()},
        {"frame", blame.frame ? of_source(crash, blame.frame, 0) : json_null()},
        {"reason", text(crash->reason)},
        {"exception", text(crash->exception)},
        {"message", text(crash->message)},
        {"whole", json_boolean(crash->is_whole)},
        {"redacted", json_boolean(crash->is_redacted)},
        {"notes", ARRAY_OF(crash, notes, of_text)},
        {"program", text(crash->program)},
        {"command", ARRAY_OF(crash, arguments, of_text)},
        {"pid", json_integer(crash->pid)},
        {"time", number_if(crash->time, crash->time)},
        {"arch", text(crash->arch_name)},
        {"kernel", text(crash->kernel)},
        {"glibc", text(crash->glibc)},
        {"framewright", text(crash->writer_version)},
        {"annotations", of_annotations(crash)},
        {"threads", ARRAY_OF(crash, threads, of_thread)},
        {"instruction", text(instruction.text)},
        {"instruction_bytes", text(instruction.bytes)},
        {"registers", ARRAY_OF(crash, registers, of_register)},
        {"events", ARRAY_OF(crash, events, of_event)},
        {"sections", ARRAY_OF(crash, sections, of_section)},
        {"files", ARRAY_OF(crash, files, of_text)},
        {"agents", ARRAY_OF(crash, agents, of_agent)},
        {"environment", ARRAY_OF(crash, variables, of_text)},
        {"modules", ARRAY_OF(crash, modules, of_module)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        crash->is_out_of_memory |= json_object_set_new(object, fields[i].key, fields[i].value) != 0;
    return object;
}

bool crash_print_json(struct crash *crash, FILE *out)
{
    json_t *object = of_crash(crash);
    if (!crash->is_out_of_memory) {
        crash->is_out_of_memory =
            json_dumpf(object, out, JSON_INDENT(1) | JSON_ENSURE_ASCII) != 0 && !ferror(out);
        fputc('\n', out);
    }
    json_decref(object);
    return !crash->is_out_of_memory;
}
