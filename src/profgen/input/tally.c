#include "profgen/input/tally.h"

#include <inttypes.h>

#include "base/text.h"
#include "profgen/common/counts.h"

static const char *const descriptions[ADDRESS_FITS] = {
    [DROPPED_ELSEWHERE] = "dropped: not in this binary",
    [DROPPED_IN_PROLOGUE] = "dropped: in a prologue or epilogue, where the stack may lack a frame",
    [DROPPED_WITHOUT_BRANCHES] = "dropped: no branches, while other samples have them",
    [DROPPED_WITHOUT_STACK] = "dropped: no call stack, while other samples have one",
    [DROPPED_OTHER_EVENT] = "dropped: of another event",
    [DROPPED_AMBIGUOUS] =
        "dropped: several processes have code there; give perf script the fields pid,tid",
    [DROPPED_UNREADABLE] = "dropped: no taken branch could be read",
    [FAULT_CUT_LINE] = "truncated last line: it has no line end",
    [FAULT_UNKNOWN_LINE] = "lines skipped: neither a sample nor an event",
    [FAULT_UNREADABLE_EVENT] = "mmap events skipped: unreadable",
    [FAULT_UNREADABLE_BRANCH] = "branch stacks cut at an unreadable branch",
    [FAULT_BETWEEN_INSTRUCTIONS] = "addresses between instructions",
    [FAULT_BACKWARD_RANGE] = "ranges dropped: they run backward",
    [FAULT_RANGE_OVER_JUMP] = "ranges dropped: they cross a jump, call or return",
    [FAULT_RANGE_LEAVES] = "ranges dropped: one end is outside the binary",
    [FAULT_COUNT_OUTSIDE] = "counts dropped: not in the binary's code",
    [FAULT_STACK_DISAGREES] = "places where a call stack disagrees with its branches",
    [FAULT_NO_CALL] = "call stacks cut at a return address that follows no call",
    [FAULT_NO_SOURCE] = "ranges dropped: in code without debug information",
    [FAULT_CALLER_WITHOUT_SOURCE] = "ranges dropped: under a caller without debug information",
    [NOTE_COUNT] = "lines with a number alone, taken as how often the next sample occurred",
    [FAULT_DEEP_STACK] = "stacks cut at the limit of depth",
};

void tally_merge(struct tally *tally, const struct tally *other)
{
    for (size_t i = 0; i < OUTCOME_COUNT; i++) {
        count_add(&tally->of[i].count, other->of[i].count);
        bool is_earlier =
            other->of[i].file == tally->of[i].file && other->of[i].first < tally->of[i].first;
        if (other->of[i].first != 0 && (tally->of[i].first == 0 || is_earlier)) {
            tally->of[i].first = other->of[i].first;
            tally->of[i].file = other->of[i].file;
        }
    }
}

uint64_t tally_samples(const struct tally *tally)
{
    uint64_t samples = 0;
    for (size_t i = SAMPLE_USED; i <= DROPPED_UNREADABLE; i++)
        count_add(&samples, tally->of[i].count);
    return samples;
}

double tally_misfit(const struct tally *tally)
{
    double between = (double)tally->of[FAULT_BETWEEN_INSTRUCTIONS].count;
    return between > 0 ? between / (between + (double)tally->of[ADDRESS_FITS].count) : 0;
}

void tally_print(const struct tally *tally, FILE *out)
{
    uint64_t samples = tally_samples(tally);
    uint64_t used = tally->of[SAMPLE_USED].count;
    if (samples > 0)
        fprintf(out, "framewright: %" PRIu64 " of %" PRIu64 " samples used (%.1f%%)\n", used,
                samples, 100 * (double)used / (double)samples);
    if (tally->of[COUNTS_READ].count > 0)
        fprintf(out, "framewright: %" PRIu64 " counts of ranges and branches used\n",
                tally->of[COUNTS_READ].count);
    for (size_t i = DROPPED_ELSEWHERE; i < COUNT_OF(descriptions); i++) {
        if (tally->of[i].count == 0)
            continue;
        fprintf(out, "%12" PRIu64 " %s", tally->of[i].count, descriptions[i]);
        if (i > DROPPED_IN_PROLOGUE && tally->of[i].file) {
            fputs(" (first at ", out);
            text_print(out, tally->of[i].file);
            fprintf(out, ":%" PRIu64 ")", tally->of[i].first);
        }
        fputc('\n', out);
    }
}
