#include "profgen/input/sample.h"

#include "profgen/common/counts.h"

void sample_counter_init(struct sample_counter *counter, const struct binary *binary)
{
    *counter = (struct sample_counter){.binary = binary};
    mappings_init(&counter->mappings, &binary->code);
    replay_init(&counter->replay, &binary->code, &counter->tally);
}

void sample_counter_deinit(struct sample_counter *counter)
{
    mappings_deinit(&counter->mappings);
    replay_deinit(&counter->replay);
    vector_deinit(&counter->calls);
    table_deinit(&counter->plain_counts);
}

/* Turns the addresses of one sample into places. */
struct view {
    const struct code *code;
    uint64_t origin;
    place end; /* 0 if the sample's process lacks the binary */
    uint32_t fits, misfits;
    bool is_ambiguous; /* nothing tells which process it is of; `end` is 0 */
};

static ALWAYS_INLINE place checked(struct view *view, place at)
{
    uint8_t fact = code_fact(view->code, at);
    if (LIKELY(fact & FACT_START)) {
        view->fits++;
        return at;
    }
    view->misfits += fact == FACT_WITHIN;
    return OUTSIDE;
}

static ALWAYS_INLINE place place_of(struct view *view, uint64_t address)
{
    return address - view->origin < view->end ? checked(view, (place)(address - view->origin))
                                              : OUTSIDE;
}

/* A conditional branch hardly ever leaves the binary, and no other instruction of its kind does. */
static bool could_branch(const struct code *code, struct branch branch)
{
    return branch.source == OUTSIDE || branch.target != OUTSIDE ||
           code_flow(code, branch.source) != FLOW_ONWARD;
}

static bool could_run(const struct code *code, place first, place last)
{
    return first == OUTSIDE || last == OUTSIDE ? first == last
                                               : code_is_straight(code, first, last);
}

/* Whether the binary's code could have given these addresses: one alone, or the sources and targets
 * of branches, the newest first. One address of many may start an instruction by chance, so those
 * must have a whole range in the binary. */
static bool could_be_of(struct view view, const uint64_t *addresses, size_t count)
{
    if (count == 1)
        return place_of(&view, *addresses) != OUTSIDE;
    bool has_range = false;
    place range_end = OUTSIDE;
    for (size_t i = 0; i < count; i += 2) {
        struct branch branch = {place_of(&view, addresses[i]), place_of(&view, addresses[i + 1])};
        if (view.misfits > 0 || !could_branch(view.code, branch) ||
            (i > 0 && !could_run(view.code, branch.target, range_end)))
            return false;
        has_range |= range_end != OUTSIDE;
        range_end = branch.source;
    }
    return has_range || (count == 2 && view.fits == 2);
}

/* Where processes overlap, a sample counts only if it can be of just one of them. A lone address
 * can be of any other file. */
static struct view view_of(const struct sample_counter *counter, uint32_t pid,
                           const uint64_t *addresses, size_t count)
{
    const struct code *code = &counter->binary->code;
    struct origins origins;
    mappings_find_origins(&counter->mappings, pid, addresses, count, &origins);
    struct view view = {.code = code, .origin = origins.items[0], .end = code->end};
    if (origins.count == 0)
        return (struct view){.code = code, .origin = view.origin};
    if (LIKELY(origins.count == 1 && !origins.may_be_others && !origins.is_incomplete))
        return view;
    size_t fitting = 0;
    for (size_t i = 0; i < origins.count; i++) {
        struct view tried = {.code = code, .origin = origins.items[i], .end = code->end};
        if (could_be_of(tried, addresses, count)) {
            view = tried;
            fitting++;
        }
    }
    if (fitting == 1 && !origins.is_incomplete && !(origins.may_be_others && count == 1))
        return view;
    return (struct view){.code = code, .is_ambiguous = true};
}

/* An offset is taken only from a file that is named: any library could have the same one. */
static place place_of_frame(const struct sample_counter *counter, struct view *view,
                            struct frame frame)
{
    if (frame.file == FILE_OTHER || view->is_ambiguous)
        return OUTSIDE;
    bool is_placed = counter->mappings.has_event || counter->binary->file.header.e_type == ET_EXEC;
    if (frame.file == FILE_BINARY && frame.may_be_offset &&
        (!is_placed || frame.address - view->origin >= view->end))
        return checked(view, binary_place_of_offset(counter->binary, frame.address));
    return place_of(view, frame.address);
}

static bool looks_like_offset(const struct binary *binary, struct frame frame)
{
    return frame.file == FILE_NOT_TOLD && frame.may_be_offset &&
           code_is_instruction(&binary->code, binary_place_of_offset(binary, frame.address));
}

static void tally_sample(struct tally *tally, const struct sample *sample, const struct view *view,
                         enum outcome outcome)
{
    tally_add(tally, outcome, sample->weight, sample->position);
    tally_add(tally, ADDRESS_FITS, count_product(view->fits, sample->weight), 0);
    if (view->misfits > 0)
        tally_add(tally, FAULT_BETWEEN_INSTRUCTIONS, count_product(view->misfits, sample->weight),
                  sample->position);
}

bool frame_must_be_leaf(const struct sample_counter *counter, uint32_t pid, struct frame frame)
{
    struct view view = view_of(counter, pid, &frame.address, 1);
    place at = place_of_frame(counter, &view, frame);
    return at != OUTSIDE && code_call_before(view.code, at) == OUTSIDE;
}

void count_plain_sample(struct sample_counter *counter, const struct sample *sample)
{
    const struct profgen_options *options = counter->binary->options;
    struct frame leaf = sample->frames.items[0];
    struct view view = view_of(counter, sample->pid, &leaf.address, 1);
    place at = sample->is_unwanted ? OUTSIDE : place_of_frame(counter, &view, leaf);
    tally_sample(&counter->plain_tally, sample, &view,
                 sample->is_unwanted ? DROPPED_OTHER_EVENT
                 : view.is_ambiguous ? DROPPED_AMBIGUOUS
                 : at == OUTSIDE     ? DROPPED_ELSEWHERE
                                     : SAMPLE_USED);
    if (at != OUTSIDE)
        count_add(&table_get(&counter->plain_counts, (struct key){.a = at})->count,
                  count_product(sample->weight, (uint64_t)MAX(options->sample_period, 1)));
    else if (looks_like_offset(counter->binary, leaf))
        tally_add(&counter->plain_tally, ADDRESS_IS_FILE_OFFSET, sample->weight, sample->position);
}

static void place_branches(struct lane *lane, const struct sample *sample, struct view *view)
{
    need(vector_reserve(&lane->branches, sample->branches.count / 2));
    struct view own = *view; /* so that it stays in registers */
    struct branch *next = lane->branches.items;
    for (size_t i = 0; i < sample->branches.count; i += 2) {
        next->source = place_of(&own, sample->branches.items[i]);
        next->target = place_of(&own, sample->branches.items[i + 1]);
        next += next->source != OUTSIDE || next->target != OUTSIDE;
    }
    lane->branches.count = (size_t)(next - lane->branches.items);
    *view = own;
}

/* The leaf lies on the straight path from the newest branch, unless the two were read apart. */
static void check_leaf(struct sample_counter *counter, const struct sample *sample, place leaf,
                       place target)
{
    bool agrees = leaf == OUTSIDE || target == OUTSIDE
                      ? leaf == target
                      : code_is_straight(&counter->binary->code, target, leaf);
    if (agrees)
        return;
    tally_add(&counter->tally, FAULT_STACK_DISAGREES, sample->weight, sample->position);
    if (leaf == OUTSIDE && looks_like_offset(counter->binary, sample->frames.items[0]))
        tally_add(&counter->tally, ADDRESS_IS_FILE_OFFSET, sample->weight, sample->position);
}

/* Frames in a row that are outside the binary count as one, and outermost ones as none. */
static uint32_t stack_of(struct sample_counter *counter, const struct sample *sample,
                         struct view *view, place leaf)
{
    id_list *calls = &counter->calls;
    calls->count = 0;
    place inner = leaf;
    for (size_t i = 1; i < sample->frames.count; i++) {
        place at = place_of_frame(counter, view, sample->frames.items[i]);
        place call = code_call_before(view->code, at);
        if (at != OUTSIDE && call == OUTSIDE) {
            tally_add(&counter->tally, FAULT_NO_CALL, sample->weight, sample->position);
            break;
        }
        if (call != OUTSIDE || inner != OUTSIDE)
            PUSH(calls, call);
        inner = call;
    }
    uint32_t stack = EMPTY_STACK;
    for (size_t i = calls->count - (calls->count > 0 && inner == OUTSIDE); i-- > 0;)
        stack = replay_push(&counter->replay, stack, calls->items[i]);
    return stack;
}

/* Given the period, a sample stands for that many events, spread over its ranges. */
static uint64_t scaled_weight(const struct sample_counter *counter, const struct lane *lane)
{
    int64_t period = counter->binary->options->sample_period;
    if (period == NOT_SET)
        return lane->weight;
    return count_product(lane->weight, (uint64_t)period) / MAX(lane->branches.count - 1, 1);
}

static enum outcome replay_branches(struct sample_counter *counter, const struct sample *sample,
                                    struct view *view, enum sample_kind kind)
{
    if (view->is_ambiguous)
        return DROPPED_AMBIGUOUS;
    struct lane *lane = replay_free_lane(&counter->replay);
    place_branches(lane, sample, view);
    if (lane->branches.count == 0)
        return DROPPED_ELSEWHERE;
    lane->stack = LOST_STACK;
    lane->weight = sample->weight;
    lane->position = sample->position;
    if (kind == SAMPLES_BRANCHES) {
        lane->weight = scaled_weight(counter, lane);
    } else {
        if (sample->frames.count == 0)
            return DROPPED_WITHOUT_STACK;
        place leaf = place_of_frame(counter, view, sample->frames.items[0]);
        if (leaf != OUTSIDE && binary_is_in_prologue_or_epilogue(counter->binary, leaf))
            return DROPPED_IN_PROLOGUE;
        if (!counter->binary->options->ignores_stacks) {
            check_leaf(counter, sample, leaf, lane->branches.items[0].target);
            lane->stack = stack_of(counter, sample, view, leaf);
        }
    }
    replay_submit(&counter->replay);
    return SAMPLE_USED;
}

void count_branch_sample(struct sample_counter *counter, const struct sample *sample,
                         enum sample_kind kind)
{
    struct view view =
        view_of(counter, sample->pid, sample->branches.items, sample->branches.count);
    enum outcome outcome = sample->is_unwanted ? DROPPED_OTHER_EVENT
                           : sample->branches.count == 0
                               ? DROPPED_UNREADABLE
                               : replay_branches(counter, sample, &view, kind);
    tally_sample(&counter->tally, sample, &view, outcome);
}
