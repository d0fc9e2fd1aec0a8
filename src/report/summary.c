#include "report/summary.h"

#include <framewright/profile.h>
#include <inttypes.h>

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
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

/* Too little CPU time is the cause only if the totals are known, and show it. */
static void print_lack_of_samples(const struct profile *profile, uint64_t cpu, FILE *out)
{
    uint64_t period = profile->start.period;
    if (!profile->totals.is_final || profile->totals.lost_samples > 0 || profile->is_by_wall)
        fputs("No samples\n", out);
    else if (cpu < period)
        fprintf(out, "No samples: a thread gets one for each %.1f ms of CPU time that it uses\n",
                1e3 * seconds(period));
    else
        fprintf(out, "No samples, although the CPU time was enough for about %.0f\n",
                seconds(cpu) / seconds(period));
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
        print_lack_of_samples(profile, cpu, out);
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
