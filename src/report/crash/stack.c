/* A thread's stack as text. A long run of frames at places that the stack has shown already is one
 * line, so any kind of recursion folds and no place is hidden. */
#include <inttypes.h>

#include "report/crash/blame.h"
#include "report/crash/print.h"

enum { LEAST_FOLDED = 6, MAX_NAMED_IN_FOLD = 6, NUMBER_WIDTH = 4 };

static int address_width(const struct crash *crash)
{
    return 2 * (crash->arch ? crash->arch->address_size : (int)sizeof(uint64_t));
}

static const char *describe_origin(struct crash *crash, const struct crash_frame *frame)
{
    const struct crash_place *place = crash_place_of(crash, frame);
    const struct crash_module *module = place->module;
    const char *kind = frame->kind == FRAME_IS_GENERATED ? "generated" : "interpreted";
    bool has_line = place->sources.count > 0 && crash_source(crash, place, 0)->line != 0;
    if (frame->kind != FRAME_IS_NATIVE)
        return has_line ? crash_format(crash, " (%s)", kind)
                        : crash_format(crash, " (%s, +0x%" PRIx64 ")", kind,
                                       frame->pc - place->function_start);
    if (!module)
        return "";
    return has_line
               ? crash_format(crash, " (%s)", module->name)
               : crash_format(crash, " (%s+0x%" PRIx64 ")", module->name, frame->pc - module->bias);
}

static void print_frame(struct crash *crash, const struct crash_frame *frame, FILE *out)
{
    const struct crash_place *place = crash_place_of(crash, frame);
    bool was_signalled = frame->found_by && strcmp(frame->found_by, "signal frame") == 0;
    const char *way = !frame->found_by ? ""
                      : was_signalled  ? " [interrupted by a signal]"
                                       : crash_format(crash, " [found by %s]", frame->found_by);
    for (size_t i = 0; i < MAX(place->sources.count, 1); i++) {
        bool is_inlined = i + 1 < place->sources.count;
        print_line(
            crash, out, "  #%-*" PRIu64 " 0x%0*" PRIx64 " %s%s%s", NUMBER_WIDTH - 1, frame->number,
            address_width(crash), frame->pc,
            place->sources.count ? describe_source(crash, crash_source(crash, place, i)) : "??",
            is_inlined ? " [inlined]" : describe_origin(crash, frame), is_inlined ? "" : way);
    }
}

static const char *list_functions(struct crash *crash, const struct crash_frame *frames,
                                  size_t count)
{
    const char *names[MAX_NAMED_IN_FOLD];
    const char *list = "";
    size_t named = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = crash_label(crash, crash_place_of(crash, &frames[i]));
        size_t at = 0;
        while (at < named && strcmp(names[at], name) != 0)
            at++;
        if (at < named)
            continue;
        if (named == MAX_NAMED_IN_FOLD)
            return crash_format(crash, "%s and others", list);
        list = crash_format(crash, "%s%s%s", list, named > 0 ? ", " : "", name);
        names[named++] = name;
    }
    return list;
}

static void print_fold(struct crash *crash, const struct crash_frame *frames, size_t count,
                       FILE *out)
{
    uint64_t all = frames[count - 1].number - frames[0].number + 1;
    print_line(crash, out, "  ...  %" PRIu64 " more frames of recursion in %s%s", all,
               list_functions(crash, frames, count),
               all > count ? crash_format(crash, " (%" PRIu64 " of them not recorded)", all - count)
                           : "");
}

static void print_frames(struct crash *crash, const struct crash_frame *frames, size_t count,
                         FILE *out)
{
    struct interner shown = {0};
    for (size_t i = 0; i < count;) {
        uint64_t gap = frames[i].number - (i > 0 ? frames[i - 1].number + 1 : 0);
        if (gap > 0)
            print_line(crash, out, "  ...  %" PRIu64 " frame%s not recorded", gap,
                       gap == 1 ? "" : "s");
        size_t repeated = 0;
        while (i + repeated < count &&
               interner_find(&shown, KEY_OF(frames[i + repeated].place)) != NO_INDEX)
            repeated++;
        if (repeated >= LEAST_FOLDED) {
            print_fold(crash, frames + i, repeated, out);
            i += repeated;
        } else {
            crash->is_out_of_memory |= interner_add(&shown, KEY_OF(frames[i].place)) == NO_INDEX;
            print_frame(crash, &frames[i++], out);
        }
    }
    interner_deinit(&shown);
}

void crash_print_thread(struct crash *crash, const struct crash_thread *thread, FILE *out)
{
    const char *name = thread->name ? crash_format(crash, " \"%s\"", thread->name) : "";
    const char *cause = describe_signal(crash, &thread->signal);
    const char *phases = describe_phases(crash, thread);
    print_line(crash, out, "Thread %" PRId64 "%s%s%s%s%s%s", thread->tid, name,
               thread->is_aftermath ? ", later in its handler" : "",
               thread->signal.number ? ": " : "", thread->signal.name ?: "", *cause ? ", " : "",
               cause);
    if (*phases)
        print_line(crash, out, "  phases: %s", phases);
    if (thread->frames.count > 0)
        print_frames(crash, crash_frame(crash, thread, 0), thread->frames.count, out);
    if (thread->no_stack)
        print_line(crash, out, "  no stack: %s", thread->no_stack);
    else if (!thread->is_complete)
        print_line(crash, out, "  the stack ends early: %s",
                   thread->end ?: "the report lacks the rest");
}
