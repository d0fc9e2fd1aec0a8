#include "report/summary.h"

#include <framewright/profile.h>
#include <inttypes.h>

enum { HOTTEST_COUNT = 15, MAX_NAME_WIDTH = 100 };

/* An inlined function gets a row of its own from this share of all the time. */
#define NOTABLE_INLINED_PERCENT 3.0

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static const char *clock_text(const struct profile *profile)
{
    bool has_perf = false;
    bool has_timer = false;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        if (thread->clock == CLOCK_OF_WALL)
            return "elapsed time, running or waiting";
        has_perf |= thread->samples > 0 && thread->clock == FW_CLOCK_PERF;
        has_timer |= thread->samples > 0 && thread->clock == FW_CLOCK_TIMER;
    }
    return !has_timer ? "the perf task clock"
           : has_perf ? "the perf task clock and CPU timers"
                      : "CPU timers, which fire at most once in a kernel tick";
}

static void print_rate(const struct profile *profile, FILE *out)
{
    const struct profile_counts *counts = &profile->counts;
    size_t threads = 0;
    for (size_t i = 0; i < profile->threads.count; i++)
        threads += profile->threads.items[i].samples > 0;
    fprintf(out, "%" PRIu64 " sample%s of %zu thread%s", counts->samples, plural(counts->samples),
            threads, plural(threads));
    if (profile->threads.items[0].clock == CLOCK_OF_SCHEDULER) {
        fprintf(out, ", by stopping those that run %.0f times a second\n",
                1 / seconds(profile->start.period));
        return;
    }
    /* A stretch in the kernel gets one sample, however long it is. */
    uint64_t weight = counts->weight - counts->kernel_weight;
    double rate = weight ? (double)(counts->samples - counts->kernel_samples) / seconds(weight) : 0;
    fprintf(out, " at %.0f Hz (%.0f asked for), by %s\n", rate, 1 / seconds(profile->start.period),
            clock_text(profile));
}

static void print_ends(const struct profile_counts *counts, FILE *out)
{
    /* Rounded down, so that 100.0 means all. */
    uint64_t per_mille = 1000 * counts->ends[FW_END_OUTERMOST] / counts->samples;
    fprintf(out, "%.1f%% of the stacks are complete", (double)per_mille / 10);
    if (counts->guessed_samples > 0)
        fprintf(out, "; %" PRIu64 " %s a frame that was found without an unwind table",
                counts->guessed_samples, counts->guessed_samples == 1 ? "has" : "have");
    fputc('\n', out);
    for (unsigned end = 0; end < WALK_END_COUNT; end++) {
        if (end != FW_END_OUTERMOST && counts->ends[end] > 0)
            fprintf(out, "  %" PRIu64 " ended early: %s\n", counts->ends[end],
                    end == FW_END_NONE ? "a reason that this version does not know"
                                       : fw_walk_end_text(end));
    }
}

void summary_print_overview(const struct profile *profile, FILE *out)
{
    const struct totals_record *totals = &profile->totals;
    uint64_t cpu = totals->user_time + totals->system_time;
    if (cpu > 0)
        fprintf(out, "%.2f s of CPU time (%.2f user, %.2f system) in ", seconds(cpu),
                seconds(totals->user_time), seconds(totals->system_time));
    fprintf(out, "%.2f s elapsed\n", seconds(profile_duration(profile)));
    if (profile->counts.samples == 0) {
        fprintf(out, "No samples: a thread gets one for each %.1f ms of CPU time that it uses\n",
                1e3 * seconds(profile->start.period));
    } else {
        print_rate(profile, out);
        print_ends(&profile->counts, out);
    }
    uint64_t unsampled = cpu - MIN(cpu, profile->counts.weight);
    fprintf(out, "%" PRIu64 " sample%s lost", totals->lost_samples, plural(totals->lost_samples));
    if (cpu > 0 && !profile->is_by_wall)
        fprintf(out, "; %.2f s of the CPU time (%.1f%%) went unsampled", seconds(unsampled),
                percent(unsampled, cpu));
    fputc('\n', out);
}

void summary_print_notes(const struct profile *profile, FILE *out)
{
    for (uint32_t i = 0; i < profile->notes.keys.count; i++)
        fprintf(out, "Note: %s\n", profile_note(profile, i));
}

/* A function that has frames of its own, or one that is inlined into such a function. */
struct row {
    uint32_t function, inlined; /* the same for a row of the first kind */
    uint64_t self, total;
    size_t counted_in; /* the last tally, from 1: recursion counts once */
};

struct ranking {
    const struct profile *profile;
    struct interner keys;
    VECTOR(struct row) rows;
};

static bool count_in_row(struct ranking *ranking, uint32_t function, uint32_t inlined, size_t tally,
                         bool is_self)
{
    const uint32_t key[] = {function, inlined};
    uint32_t index = interner_add(&ranking->keys, KEY_OF(key));
    if (index == NO_INDEX ||
        (index == ranking->rows.count &&
         !vector_push(&ranking->rows, (struct row){.function = function, .inlined = inlined})))
        return false;
    struct row *row = &ranking->rows.items[index];
    uint64_t weight = ranking->profile->tallies.items[tally].weight;
    row->self += is_self ? weight : 0;
    row->total += row->counted_in != tally + 1 ? weight : 0;
    row->counted_in = tally + 1;
    return true;
}

static bool count_tally(struct ranking *ranking, size_t tally)
{
    const struct profile *profile = ranking->profile;
    uint32_t leaf = profile->tallies.items[tally].stack;
    for (uint32_t at = leaf; at != NO_INDEX; at = profile_stack(profile, at)->caller) {
        struct frame_span span = profile_span(profile, at);
        const struct profile_frame *frames = &profile->frames.items[span.first];
        uint32_t function = frames[0].function;
        /* Of a chain, the call that the function's own source makes says the most. */
        uint32_t inlined = frames[span.count > 1].function;
        if (!count_in_row(ranking, function, function, tally, at == leaf) ||
            (inlined != function && !count_in_row(ranking, function, inlined, tally, at == leaf)))
            return false;
    }
    return true;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    return THREE_WAY(b->self, a->self) ?: THREE_WAY(b->total, a->total)
                                           ?: THREE_WAY(a->inlined, b->inlined);
}

static void print_row(const struct profile *profile, const struct row *row, FILE *out)
{
    const struct profile_function *function = profile_function(profile, row->inlined);
    const char *name = profile_text(profile, function->name);
    bool is_inlined = row->inlined != row->function;
    const char *place = is_inlined                         ? "inlined"
                        : function->kind == CODE_GENERATED ? "generated"
                        : function->kind == CODE_INTERPRETED
                            ? "interpreted"
                            : profile_module_name(profile, function);
    size_t width = strnlen(name, MAX_NAME_WIDTH);
    while ((name[width] & 0xc0) == 0x80) /* inside a character */
        width--;
    fprintf(out, "%6.1f%% %6.1f%%  %s%.*s%s", percent(row->self, profile->counts.weight),
            percent(row->total, profile->counts.weight), is_inlined ? "  " : "", (int)width, name,
            name[width] ? "..." : "");
    if (*place && strncmp(name, place, strlen(place)) != 0)
        fprintf(out, "  (%s)", place);
    fputc('\n', out);
}

static void print_inlined_rows(const struct ranking *ranking, uint32_t function, FILE *out)
{
    for (size_t i = 0; i < ranking->rows.count; i++) {
        const struct row *row = &ranking->rows.items[i];
        if (row->function == function && row->inlined != function &&
            percent(row->self, ranking->profile->counts.weight) >= NOTABLE_INLINED_PERCENT)
            print_row(ranking->profile, row, out);
    }
}

bool summary_print_hottest(const struct profile *profile, FILE *out)
{
    struct ranking ranking = {.profile = profile};
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < profile->tallies.count; i++)
        has_memory = count_tally(&ranking, i);
    vector_sort(&ranking.rows, compare_rows);

    size_t shown = 0;
    for (size_t i = 0; has_memory && i < ranking.rows.count && shown < HOTTEST_COUNT; i++) {
        const struct row *row = &ranking.rows.items[i];
        if (row->inlined != row->function || row->self == 0)
            continue;
        if (shown++ == 0)
            fputs("\n   self   total  function\n", out);
        print_row(profile, row, out);
        print_inlined_rows(&ranking, row->function, out);
    }
    if (shown > 0)
        fputc('\n', out);
    interner_deinit(&ranking.keys);
    vector_deinit(&ranking.rows);
    return has_memory;
}
