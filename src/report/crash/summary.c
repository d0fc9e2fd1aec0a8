/* The first screen of a report. What is long is cut here, and whole further down. */
#include <inttypes.h>
#include <time.h>

#include "base/text.h"
#include "report/crash/blame.h"
#include "report/crash/explain.h"
#include "report/crash/print.h"

enum { MAX_ROW_SIZE = 400, MAX_ROWS_OF_A_KIND = 3 };

static const char *describe_frame(struct crash *crash, const struct crash_frame *frame)
{
    const struct crash_place *place = crash_place_of(crash, frame);
    if (place->sources.count > 0)
        return describe_source(crash, crash_source(crash, place, 0));
    return place->module ? crash_format(crash, "%s+0x%" PRIx64, place->module->name,
                                        frame->pc - place->module->bias)
                         : crash_format(crash, "unknown code at 0x%" PRIx64, frame->pc);
}

const char *crash_headline(struct crash *crash)
{
    struct blame blame = crash_blame(crash);
    const struct crash_signal *signal = blame.signature ? &crash->threads.items[0].signal : NULL;
    const struct crash_frame *frame = blame.fault ?: blame.frame;
    const char *what = !signal ? "Report asked for"
                       : signal->is_overflow
                           ? crash_format(crash, "%s (stack overflow)", signal->name)
                           : signal->name;
    if (!signal && strcmp(crash->kind, "request") != 0)
        return crash_format(crash, "%s of process %" PRId64,
                            strcmp(crash->kind, "crash") == 0 ? "Crash" : "Stacks", crash->pid);
    return frame ? crash_format(crash, "%s in %s", what, describe_frame(crash, frame)) : what;
}

static void print_row(struct crash *crash, FILE *out, const char *label, const char *text)
{
    size_t length = text ? text_fitting_length(text, MAX_ROW_SIZE) : 0;
    if (length > 0)
        print_line(crash, out, "  %-12s %.*s%s", label, (int)length, text,
                   text[length] ? "..." : "");
}

static const char *describe_command(struct crash *crash)
{
    const char *text = crash->arguments.count > 0 ? "" : crash->program;
    for (size_t i = 0; i < crash->arguments.count && strlen(text) <= MAX_ROW_SIZE; i++) {
        const char *word = crash->arguments.items[i];
        const char *quote = !*word || strchr(word, ' ') ? "'" : "";
        text = crash_format(crash, "%s%s%s%s%s", text, i > 0 ? " " : "", quote, word, quote);
    }
    return text;
}

static const char *describe_process(struct crash *crash)
{
    char date[64] = "";
    struct tm parts;
    if (crash->time != 0 && gmtime_r(&(time_t){(time_t)crash->time}, &parts))
        strftime(date, sizeof date, ", %Y-%m-%d %H:%M:%S UTC", &parts);
    return crash_format(crash, "%" PRId64 " on %s%s%s%s%s%s", crash->pid, crash->arch_name, date,
                        crash->kernel ? ", Linux " : "", crash->kernel ?: "",
                        crash->glibc ? ", glibc " : "", crash->glibc ?: "");
}

static void print_other_signals(struct crash *crash, FILE *out)
{
    for (size_t i = 1, shown = 0; i < crash->threads.count && shown < MAX_ROWS_OF_A_KIND; i++) {
        const struct crash_thread *thread = &crash->threads.items[i];
        if (thread->signal.number == 0)
            continue;
        const char *place =
            thread->frames.count ? describe_frame(crash, crash_frame(crash, thread, 0)) : "??";
        print_row(crash, out, thread->is_aftermath ? "then" : "also",
                  thread->is_aftermath
                      ? crash_format(crash, "%s in its handler, in %s", thread->signal.name, place)
                      : crash_format(crash, "%s on thread %" PRId64 ", in %s", thread->signal.name,
                                     thread->tid, place));
        shown++;
    }
}

static void print_first_thread(struct crash *crash, const struct blame *blame, FILE *out)
{
    const struct crash_thread *thread = &crash->threads.items[0];
    size_t count = crash->threads.count - (crash->threads.count > 1 && thread[1].is_aftermath);
    const struct crash_signal *signal = &thread->signal;
    if (blame->fault && blame->fault != blame->frame)
        print_row(crash, out, "called from", describe_frame(crash, blame->frame));
    const char *target = signal->has_address ? explain_value(crash, signal->address, true) : "";
    bool says_more = *target && !text_starts_with(target, "nowhere") && crash->knows_mappings &&
                     !signal->is_overflow;
    print_row(crash, out, "cause",
              crash_format(crash, "%s%s%s", describe_signal(crash, signal),
                           says_more ? ", in " : "", says_more ? target : ""));
    print_row(crash, out, "reason", crash->reason);
    print_row(crash, out, "exception", crash->exception);
    print_row(crash, out, "message", crash->message);
    print_row(crash, out, "phases", describe_phases(crash, thread));
    print_other_signals(crash, out);
    print_row(crash, out, "thread",
              crash_format(crash, "%" PRId64 "%s%s%s, %s%.0zu", thread->tid,
                           thread->name ? " \"" : "", thread->name ?: "", thread->name ? "\"" : "",
                           count > 1         ? "one of "
                           : crash->is_whole ? "the only one"
                                             : "the first",
                           count > 1 ? count : 0));
}

void crash_print_summary(struct crash *crash, FILE *out)
{
    struct blame blame = crash_blame(crash);
    print_line(crash, out, "%s", crash_headline(crash));
    if (blame.signature || (crash->threads.count > 0 && strcmp(crash->kind, "request") == 0))
        print_first_thread(crash, &blame, out);
    print_row(crash, out, "command", describe_command(crash));
    print_row(crash, out, "process", describe_process(crash));
    print_row(crash, out, "signature", blame.signature);
    for (size_t i = 0; i < MIN(crash->notes.count, MAX_ROWS_OF_A_KIND); i++)
        print_row(crash, out, "note", crash->notes.items[i]);
    if (crash->notes.count > MAX_ROWS_OF_A_KIND)
        print_row(crash, out, "note",
                  crash_format(crash, "all %zu are at the end", crash->notes.count));
}

bool crash_summary_cuts(const char *text)
{
    return text && strnlen(text, MAX_ROW_SIZE + 1) > MAX_ROW_SIZE;
}

bool crash_summary_has_all_notes(const struct crash *crash)
{
    bool has_all = crash->notes.count <= MAX_ROWS_OF_A_KIND;
    for (size_t i = 0; has_all && i < crash->notes.count; i++)
        has_all = !crash_summary_cuts(crash->notes.items[i]);
    return has_all;
}

bool crash_summary_has_command(struct crash *crash)
{
    return !crash_summary_cuts(describe_command(crash));
}
