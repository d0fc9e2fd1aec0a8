#include "profgen/input/attribute.h"

#include "profgen/binary/discriminators.h"

/* Instructions in a row that share their inlined calls. */
struct piece {
    place first, last;
    uint32_t scope; /* of the first; NO_INDEX if it has no source */
};

struct attribution {
    struct counters *counters;
    struct source *source;
    const struct replay *replay;
    uint32_t *probe_contexts;   /* by stack: its number, plus 1 */
    struct table line_contexts; /* by stack and scope */
    struct table splits;        /* by a range's ends: its first piece */
    VECTOR(struct piece) pieces;
    id_list frames;
};

static uint32_t scope_at(struct source *source, place at)
{
    const struct instruction *instruction = source_at(source, at);
    return instruction ? instruction->scope : NO_INDEX;
}

/* From the innermost. */
static void add_sites(struct attribution *attribution, uint32_t scope, location at)
{
    struct binary *binary = attribution->source->binary;
    while (scope != NO_INDEX) {
        const struct scope *known = &attribution->source->scopes.items[scope];
        PUSH(&attribution->frames,
             names_site(&binary->names, known->function, base_location(&binary->code, at)));
        at = known->call;
        scope = known->caller;
    }
}

/* Frames beyond one in another binary are left out: what called back is not known to the compiler.
 * False if a call has no source, and so the context is lost. */
static bool add_callers(struct attribution *attribution, uint32_t stack)
{
    const struct stack *stacks = attribution->replay->stacks.items;
    for (;
         stacks[stack].call != OUTSIDE && attribution->frames.count < 2 * (size_t)MAX_CONTEXT_DEPTH;
         stack = stacks[stack].outer) {
        if (attribution->source->binary->has_probes) {
            PUSH(&attribution->frames, stacks[stack].call);
            continue;
        }
        const struct instruction *call = source_at(attribution->source, stacks[stack].call);
        if (!call)
            return attribution->source->binary->options->cuts_at_unknown_callers;
        add_sites(attribution, call->scope, call->line);
    }
    return true;
}

static uint32_t make_context(struct attribution *attribution, uint32_t stack, uint32_t scope)
{
    struct binary *binary = attribution->source->binary;
    struct scope leaf = {.caller = NO_INDEX};
    if (!binary->has_probes)
        leaf = attribution->source->scopes.items[scope];
    attribution->frames.count = 0;
    add_sites(attribution, leaf.caller, leaf.call);
    if (!add_callers(attribution, stack))
        return EMPTY_CONTEXT;
    context_reverse_from(&attribution->frames, 0);
    context_shorten(&attribution->frames, binary->options);
    if (!binary->has_probes)
        PUSH(&attribution->frames, names_site(&binary->names, leaf.function, 0));
    return counters_context(attribution->counters, &attribution->frames);
}

static uint32_t probe_context_of(struct attribution *attribution, uint32_t stack)
{
    uint32_t *known = &attribution->probe_contexts[stack];
    *known = *known ?: make_context(attribution, stack, NO_INDEX) + 1;
    return *known - 1;
}

static uint32_t line_context_of(struct attribution *attribution, uint32_t stack, uint32_t scope)
{
    if (scope == NO_INDEX)
        return EMPTY_CONTEXT;
    struct entry *known = table_get(&attribution->line_contexts, (struct key){stack, scope, 0, 0});
    if (known->link == NO_INDEX)
        known->link = make_context(attribution, stack, scope);
    return known->link;
}

/* As in llvm-profgen, functions that are inlined at one line and discriminator stay together. */
static bool share_calls(const struct source *source, uint32_t a, uint32_t b)
{
    if (a == NO_INDEX || b == NO_INDEX)
        return false;
    const struct scope *scopes = source->scopes.items;
    return a == b || (scopes[a].caller == scopes[b].caller && scopes[a].call == scopes[b].call);
}

static uint32_t split_range(struct attribution *attribution, place first, place last)
{
    struct entry *known = table_get(&attribution->splits, (struct key){first, last, 0, 0});
    if (known->link != NO_INDEX)
        return known->link;
    known->link = (uint32_t)attribution->pieces.count;
    for (place at = first; at <= last; at = code_next(attribution->replay->code, at)) {
        uint32_t scope = scope_at(attribution->source, at);
        if (at != first &&
            share_calls(attribution->source, LAST(&attribution->pieces).scope, scope))
            LAST(&attribution->pieces).last = at;
        else
            PUSH(&attribution->pieces, (struct piece){at, at, scope});
    }
    return known->link;
}

static void attribute_range(struct attribution *attribution, uint32_t stack, struct count range)
{
    struct counters *counters = attribution->counters;
    if (attribution->source->binary->has_probes) {
        counters_add(counters, probe_context_of(attribution, stack), COUNTED_RANGE, range);
        return;
    }
    for (uint32_t i = split_range(attribution, range.from, range.to);; i++) {
        struct piece piece = attribution->pieces.items[i];
        counters_add(counters, line_context_of(attribution, stack, piece.scope), COUNTED_RANGE,
                     (struct count){piece.first, piece.last, range.count});
        if (piece.last == range.to)
            return;
    }
}

static uint32_t context_of_branch(struct attribution *attribution, uint32_t stack, place source)
{
    if (source == OUTSIDE)
        return EMPTY_CONTEXT;
    if (attribution->source->binary->has_probes)
        return probe_context_of(attribution, stack);
    uint32_t piece = split_range(attribution, source, source);
    return line_context_of(attribution, stack, attribution->pieces.items[piece].scope);
}

void attribute_steps(struct counters *counters, const struct replay *replay, bool has_contexts)
{
    struct attribution attribution = {.counters = counters,
                                      .source = counters->source,
                                      .replay = replay,
                                      .probe_contexts = NEW_ARRAY(uint32_t, replay->stacks.count)};
    FOR_EACH_ENTRY (step, &replay->steps) {
        struct count branch = {step->key.b, step->key.c, step->count};
        struct count range = {step->key.c, step->key.d, step->count};
        if ((step->flags & STEP_HAS_RANGE) && has_contexts)
            attribute_range(&attribution, step->key.a, range);
        else if (step->flags & STEP_HAS_RANGE)
            counters_add(counters, EMPTY_CONTEXT, COUNTED_RANGE, range);
        if (branch.to != OUTSIDE)
            counters_add(counters,
                         has_contexts ? context_of_branch(&attribution, step->link, branch.from)
                                      : EMPTY_CONTEXT,
                         COUNTED_BRANCH, branch);
    }
    free(attribution.probe_contexts);
    table_deinit(&attribution.line_contexts);
    table_deinit(&attribution.splits);
    vector_deinit(&attribution.pieces);
    vector_deinit(&attribution.frames);
}
