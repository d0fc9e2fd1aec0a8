/* The system's libraries are left out of a signature: their inner names depend on their version, on
 * the processor, and on whether their debug files are at hand. */
#include "report/crash/blame.h"

#include <inttypes.h>
#include <signal.h>

#include "base/text.h"

enum { SIGNATURE_LENGTH = 5, RAISING_DEPTH = 24, LEAST_RECURSION = 8 };

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; text && i < count; i++) {
        if (text_starts_with(text, prefixes[i]))
            return true;
    }
    return false;
}

static bool is_own_code(const struct crash_place *place)
{
    static const char *const system[] = {
        "libc.so",   "libc-",   "libpthread",          "ld-",        "libgcc_s",
        "libstdc++", "libc++",  "libunwind.",          "linux-vdso", "[vdso]",
        "libm.so",   "libasan", "libframewright-agent"};
    return place->module ? !starts_with_any(place->module->name, system, COUNT_OF(system))
                         : place->sources.count > 0;
}

/* These count in a static program too. */
static bool only_raises(const char *function)
{
    static const char *const names[] = {"abort",         "raise",           "gsignal",
                                        "kill",          "pthread_kill",    "__assert_fail",
                                        "__cxa_throw",   "__cxa_rethrow",   "__stack_chk_fail",
                                        "__chk_fail",    "malloc_printerr", "std::terminate()",
                                        "_Unwind_Resume"};
    static const char *const prefixes[] = {
        "std::__throw_",         "std::process::abort",    "core::panicking::",
        "std::panicking::",      "__clang_call_terminate", "runtime.raise",
        "runtime.dieFromSignal", "runtime.crash",          "runtime.fatal",
        "runtime.throw",         "runtime.gopanic",        "runtime.panic",
        "runtime.sigpanic"};
    for (size_t i = 0; function && i < COUNT_OF(names); i++) {
        if (strcmp(function, names[i]) == 0)
            return true;
    }
    return starts_with_any(function, prefixes, COUNT_OF(prefixes));
}

static bool only_starts(const char *function)
{
    return strcmp(function, "_start") == 0 || strcmp(function, "start_thread") == 0 ||
           starts_with_any(function, (const char *[]){"__libc_start_"}, 1);
}

static bool was_raised(const struct crash_signal *signal)
{
    return signal->number == 0 || signal->number == SIGABRT ||
           (signal->has_code && signal->code <= 0);
}

static size_t past_raising(const struct crash *crash, const struct crash_thread *thread)
{
    size_t first = 0;
    for (size_t i = 0; i + 1 < MIN(thread->frames.count, RAISING_DEPTH); i++) {
        const struct crash_frame *frame = crash_frame(crash, thread, i);
        if (frame->kind == FRAME_IS_NATIVE &&
            only_raises(crash_function(crash, crash_place_of(crash, frame))))
            first = i + 1;
    }
    return first;
}

const char *crash_label(struct crash *crash, const struct crash_place *place)
{
    if (place->sources.count > 0)
        return crash_function(crash, place);
    return place->module ? crash_format(crash, "%s+0x%" PRIx64, place->module->name,
                                        place->function_start - place->module->bias)
                         : "??";
}

static void write_function(struct writer *out, const char *name)
{
    write_text(out, " | ");
    write_text(out, name);
}

static void write_callers(struct crash *crash, const struct crash_thread *thread, size_t first,
                          bool only_own, struct writer *out)
{
    unsigned count = 0;
    for (size_t i = first; i < thread->frames.count && count < SIGNATURE_LENGTH; i++) {
        const struct crash_place *place = crash_place_of(crash, crash_frame(crash, thread, i));
        if (only_own && !is_own_code(place))
            continue;
        if (only_starts(crash_label(crash, place)) && count > 0)
            break;
        size_t inlined = place->sources.count - (place->sources.count > 0);
        for (size_t at = 0; at <= inlined && count < SIGNATURE_LENGTH; at++, count++)
            write_function(out, at < inlined ? crash_source(crash, place, at)->function
                                             : crash_label(crash, place));
    }
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static size_t run_length(const char *const *names, size_t count)
{
    size_t length = 1;
    while (length < count && strcmp(names[length], names[0]) == 0)
        length++;
    return length;
}

/* Where in its cycle a stack runs out differs between runs, so this is the functions that make up
 * the bulk of it, by name. False if it is no recursion. */
static bool write_cycle(struct crash *crash, const struct crash_thread *thread, struct writer *out)
{
    const char *names[INNERMOST_KEPT];
    size_t count = 0;
    for (size_t i = 0; i < MIN(thread->frames.count, COUNT_OF(names)); i++) {
        const struct crash_place *place = crash_place_of(crash, crash_frame(crash, thread, i));
        if (is_own_code(place))
            names[count++] = crash_label(crash, place);
    }
    qsort((void *)names, count, sizeof *names, compare_names);
    size_t most = 0;
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(names + i, count - i);
        most = MAX(most, length);
    }
    for (size_t i = 0, length, written = 0; most >= LEAST_RECURSION && i < count; i += length) {
        length = run_length(names + i, count - i);
        if (length >= MAX(most / 7, LEAST_RECURSION) && written++ < SIGNATURE_LENGTH)
            write_function(out, names[i]);
    }
    return most >= LEAST_RECURSION;
}

struct blame crash_blame(struct crash *crash)
{
    if (crash->threads.count == 0)
        return (struct blame){0};
    const struct crash_thread *thread = &crash->threads.items[0];
    const struct crash_signal *signal = &thread->signal;
    size_t first = was_raised(signal) ? past_raising(crash, thread) : 0;
    size_t own = first;
    while (own < thread->frames.count &&
           !is_own_code(crash_place_of(crash, crash_frame(crash, thread, own))))
        own++;
    bool has_own = own < thread->frames.count;

    struct blame blame = {0};
    if (thread->frames.count > 0) {
        blame.fault = was_raised(signal) ? NULL : crash_frame(crash, thread, 0);
        blame.frame = crash_frame(crash, thread, has_own ? own : first);
    }
    if (signal->number == 0)
        return blame;
    struct writer out = writer_growing();
    write_text(&out, signal->is_overflow ? "stack overflow" : signal->name);
    if (!signal->is_overflow || !write_cycle(crash, thread, &out))
        write_callers(crash, thread, first, has_own, &out);
    blame.signature = crash_keep_written(crash, &out);
    return blame;
}
