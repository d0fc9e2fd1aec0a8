/* The whole report as text, the most important first. */
#include <inttypes.h>

#include "base/text.h"
#include "report/crash/explain.h"
#include "report/crash/print.h"

static void print_title(struct crash *crash, FILE *out, const char *title)
{
    fputc('\n', out);
    print_line(crash, out, "%s", title);
}

static void print_block(struct crash *crash, FILE *out, const char *title, const char *text)
{
    bool is_in_line = false;
    print_title(crash, out, title);
    while (*text) {
        size_t length = strcspn(text, "\n\t");
        char *piece = strndup(text, length);
        fputs(is_in_line ? "" : "  ", out);
        text_print(out, piece ?: "");
        crash->is_out_of_memory |= !piece;
        free(piece);
        is_in_line = text[length] != '\n';
        text += length;
        if (*text)
            fputc(*text++, out);
    }
    fputs(is_in_line ? "\n" : "", out);
}

static void print_long_text(struct crash *crash, FILE *out, const char *title, const char *text)
{
    if (crash_summary_cuts(text))
        print_block(crash, out, title, text);
}

static void print_threads(struct crash *crash, size_t first, size_t end, FILE *out)
{
    for (size_t i = first; i < end; i++) {
        fputc('\n', out);
        crash_print_thread(crash, &crash->threads.items[i], out);
    }
}

static void print_instruction(struct crash *crash, int width, FILE *out)
{
    struct crash_instruction instruction = explain_instruction(crash);
    const char *absence = instruction.is_withheld ? "its bytes are withheld, since they are data"
                                                  : "its bytes could not be read";
    print_title(crash, out,
                instruction.text || !instruction.bytes ? "Instruction" : "Bytes at the pc");
    print_line(crash, out, "  0x%0*" PRIx64 "  %s%s%s", width, instruction.address,
               instruction.bytes ?: absence, instruction.text ? "  " : "", instruction.text ?: "");
}

static void print_registers(struct crash *crash, int width, FILE *out)
{
    print_title(crash, out, "Registers");
    for (size_t i = 0; i < crash->registers.count; i++) {
        const struct crash_register *which = &crash->registers.items[i];
        if (is_register_withheld(crash, which))
            print_line(crash, out, "  %-4s withheld", which->name);
        else
            print_line(crash, out, "  %-4s 0x%0*" PRIx64 "  %s", which->name, width, which->value,
                       explain_register(crash, which));
    }
}

/* A redacted report has only the words that point into a module or generated code, by name. */
static void print_stack_words(struct crash *crash, int width, FILE *out)
{
    uint64_t address;
    uint64_t value;
    unsigned shown = 0;
    for (unsigned i = 0; i < EXPLAINED_STACK_WORDS && crash_stack_word(crash, i, &address, &value);
         i++) {
        const char *text = crash->is_redacted
                               ? explain_code(crash, value)
                               : crash_format(crash, "0x%0*" PRIx64 "  %s", width, value,
                                              explain_value(crash, value, false));
        if (!text)
            continue;
        if (shown++ == 0)
            print_title(crash, out, "Top of the stack");
        print_line(crash, out, "  0x%0*" PRIx64 "  %s", width, address, text);
    }
}

static void print_machine_state(struct crash *crash, FILE *out)
{
    if (crash->registers.count == 0)
        return;
    int width = crash->arch && crash->arch->address_size == 4 ? 8 : 16;
    print_instruction(crash, width, out);
    print_registers(crash, width, out);
    print_stack_words(crash, width, out);
}

static void print_list(struct crash *crash, FILE *out, const char *title, const char *const *texts,
                       size_t count)
{
    if (count > 0)
        print_title(crash, out, title);
    for (size_t i = 0; i < count; i++)
        print_line(crash, out, "  %s", texts[i]);
}

static void print_journal(struct crash *crash, FILE *out)
{
    if (crash->annotations.count > 0)
        print_title(crash, out, "Annotations");
    for (size_t i = 0; i < crash->annotations.count; i++)
        print_line(crash, out, "  %s: %s", crash->annotations.items[i].key,
                   crash->annotations.items[i].value);
    if (crash->events.count > 0)
        print_title(crash, out,
                    strcmp(crash->kind, "core") == 0 ? "Events, in seconds before the last"
                                                     : "Events, in seconds before the report");
    for (size_t i = 0; i < crash->events.count; i++) {
        const struct crash_event *event = &crash->events.items[i];
        print_line(crash, out, "  %10.3f  %s %s%s%s", (double)event->ms_ago / 1000, event->kind,
                   event->text,
                   event->address ? crash_format(crash, " at 0x%" PRIx64, event->address) : "",
                   event->count > 1 ? crash_format(crash, ", %" PRId64 " in all", event->count)
                                    : "");
    }
}

static void print_dumps(struct crash *crash, FILE *out)
{
    for (size_t i = 0; i < crash->sections.count; i++) {
        const struct crash_pair *section = &crash->sections.items[i];
        print_block(crash, out, crash_format(crash, "Section \"%s\"", section->key),
                    section->value);
    }
    print_list(crash, out, "Files", crash->files.items, crash->files.count);
    if (crash->agents.count > 0)
        print_title(crash, out, "Dump agents");
    for (size_t i = 0; i < crash->agents.count; i++) {
        const struct crash_pair *agent = &crash->agents.items[i];
        print_line(crash, out, "  %s: %s%s", agent->key, agent->value ? "failed: " : "done",
                   agent->value ?: "");
    }
}

static void print_modules(struct crash *crash, FILE *out)
{
    if (crash->modules.count > 0)
        print_title(crash, out, "Modules");
    for (size_t i = 0; i < crash->modules.count; i++) {
        const struct crash_module *module = &crash->modules.items[i];
        print_line(crash, out, "  0x%" PRIx64 "-0x%" PRIx64 " %-40s %s", module->start, module->end,
                   crash_build_id(crash, module) ?: "no build ID", module->path);
    }
}

bool crash_print_text(struct crash *crash, FILE *out)
{
    size_t count = crash->threads.count;
    size_t leading = crash->registers.count == 0                         ? count
                     : count > 1 && crash->threads.items[1].is_aftermath ? 2
                                                                         : MIN(count, 1);
    crash_print_summary(crash, out);
    print_long_text(crash, out, "Reason", crash->reason);
    print_long_text(crash, out, "Exception", crash->exception);
    print_long_text(crash, out, "Message", crash->message);
    print_threads(crash, 0, leading, out);
    print_machine_state(crash, out);
    print_threads(crash, leading, count, out);
    print_journal(crash, out);
    print_dumps(crash, out);
    if (!crash_summary_has_command(crash))
        print_list(crash, out, "Command", crash->arguments.items, crash->arguments.count);
    print_list(crash, out, "Environment", crash->variables.items, crash->variables.count);
    if (strcmp(crash->kind, "process") != 0)
        print_modules(crash, out);
    if (!crash_summary_has_all_notes(crash))
        print_list(crash, out, "Notes", crash->notes.items, crash->notes.count);
    if (crash->is_redacted)
        print_title(crash, out,
                    "The arguments, and data in registers and on the stack, are left out; "
                    "--with-arguments shows them.");
    return !crash->is_out_of_memory;
}
