/* Folded stacks: a line for each stack, with the thread's name and then its functions from the
 * outermost, and the number of sampling periods spent there. */
#include <inttypes.h>

#include "report/writers.h"

struct line {
    const char *stack;
    uint64_t weight;
};

struct folder {
    const struct profile *profile;
    VECTOR(uint32_t) path; /* of stacks, from the innermost */
    VECTOR(char) text;
    struct interner stacks;
    VECTOR(struct line) lines; /* one for each of `stacks` */
};

static bool append_name(struct folder *folder, uint32_t name)
{
    if (folder->text.count > 0 && !vector_push(&folder->text, ';'))
        return false;
    const char *text = name == EMPTY_TEXT ? "[unnamed]" : profile_text(folder->profile, name);
    for (; *text; text++) {
        if (!vector_push(&folder->text, (char)(*text == ';' ? ':' : *text)))
            return false;
    }
    return true;
}

/* As async-profiler marks them, which flame graph tools know. */
static bool append_function(struct folder *folder, const struct profile_function *function)
{
    const char *mark = function->kind == CODE_GENERATED     ? "_[j]"
                       : function->kind == CODE_INTERPRETED ? "_[0]"
                                                            : "";
    bool has_memory = append_name(folder, function->name);
    for (; has_memory && *mark; mark++)
        has_memory = vector_push(&folder->text, *mark);
    return has_memory;
}

static bool spell_stack(struct folder *folder, const struct tally *tally)
{
    const struct profile *profile = folder->profile;
    folder->path.count = 0;
    for (uint32_t at = tally->stack; at != NO_INDEX; at = profile_stack(profile, at)->caller) {
        if (!vector_push(&folder->path, at))
            return false;
    }
    folder->text.count = 0;
    bool has_memory = append_name(folder, profile->threads.items[tally->thread].name);
    for (size_t depth = folder->path.count; depth-- > 0;) {
        struct frame_span span = profile_span(profile, folder->path.items[depth]);
        for (uint32_t i = span.first; has_memory && i < span.first + span.count; i++) {
            uint32_t function = profile->frames.items[i].function;
            has_memory = append_function(folder, profile_function(profile, function));
        }
    }
    return has_memory;
}

static bool add_tally(struct folder *folder, const struct tally *tally)
{
    if (!spell_stack(folder, tally))
        return false;
    struct bytes text = {(const uint8_t *)folder->text.items, folder->text.count};
    uint32_t index = interner_add(&folder->stacks, text);
    if (index == NO_INDEX)
        return false;
    if (index < folder->lines.count) {
        folder->lines.items[index].weight += tally->weight;
        return true;
    }
    return vector_push(&folder->lines,
                       (struct line){interner_key(&folder->stacks, index), tally->weight});
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct line *)left)->stack, ((const struct line *)right)->stack);
}

bool write_folded(const struct profile *profile, FILE *out)
{
    struct folder folder = {.profile = profile};
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < profile->tallies.count; i++)
        has_memory = add_tally(&folder, &profile->tallies.items[i]);
    vector_sort(&folder.lines, compare_lines);

    uint64_t sum = 0;
    for (size_t i = 0; has_memory && i < folder.lines.count; i++) {
        uint64_t periods = profile_next_periods(profile, &sum, folder.lines.items[i].weight);
        if (periods > 0)
            fprintf(out, "%s %" PRIu64 "\n", folder.lines.items[i].stack, periods);
    }
    vector_deinit(&folder.path);
    vector_deinit(&folder.text);
    vector_deinit(&folder.lines);
    interner_deinit(&folder.stacks);
    return has_memory;
}
