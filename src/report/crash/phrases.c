/* What the summary and the stacks both say. */
#include <inttypes.h>
#include <stdarg.h>

#include "base/text.h"
#include "report/crash/print.h"

void print_line(struct crash *crash, FILE *out, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        crash->is_out_of_memory = true;
        return;
    }
    while (length > 0 && text[length - 1] == ' ')
        text[--length] = '\0';
    text_print(out, text);
    fputc('\n', out);
    free(text);
}

const char *describe_signal(struct crash *crash, const struct crash_signal *signal)
{
    const char *cause = signal->cause ?: "";
    if (signal->has_address)
        return crash_format(crash, "%s%s%s at 0x%" PRIx64, cause, *cause ? ": " : "",
                            signal->access ?: "access", signal->address);
    if (!signal->has_sender || !*cause)
        return cause;
    return signal->sender == crash->pid
               ? crash_format(crash, "%s by the process itself", cause)
               : crash_format(crash, "%s by process %" PRId64, cause, signal->sender);
}

const char *describe_phases(struct crash *crash, const struct crash_thread *thread)
{
    struct writer out = writer_growing();
    write_text(&out, thread->has_lost_phases ? "(overwritten)" : "");
    for (size_t i = thread->phases.count; i-- > 0;) {
        const struct crash_pair *phase = &crash->phases.items[thread->phases.first + i];
        write_text(&out, out.size > 0 ? " > " : "");
        write_text(&out, phase->key);
        write_text(&out, phase->value ? " " : "");
        write_text(&out, phase->value ?: "");
    }
    return crash_keep_written(crash, &out);
}

const char *describe_source(struct crash *crash, const struct crash_source *source)
{
    bool has_file = source->file && *source->file;
    if (source->line == 0)
        return source->function;
    return crash_format(crash, "%s at %s%s%" PRIu64, source->function,
                        has_file ? source->file : "line ", has_file ? ":" : "", source->line);
}
