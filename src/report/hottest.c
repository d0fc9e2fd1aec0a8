/* The table of the functions with the most time of their own. */
#include "base/text.h"
#include "report/summary.h"

enum { HOTTEST_COUNT = 15, MAX_NAME_WIDTH = 100 };

/* An inlined function gets a row of its own from this share of all the time. */
#define NOTABLE_INLINED_PERCENT 3.0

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
    size_t width = text_fitting_length(name, MAX_NAME_WIDTH);
    fprintf(out, "%6.1f%% %6.1f%%  %s%.*s%s", percent(row->self, profile->counts.weight),
            percent(row->total, profile->counts.weight), is_inlined ? "  " : "", (int)width, name,
            name[width] ? "..." : "");
    bool is_by_offset = text_starts_with(name, place) && name[strlen(place)] == '+';
    if (*place && !is_by_offset)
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
