#include "profgen/generate/tail_calls.h"

enum { MAX_TAIL_CALLS = 1024, NO_WAY = 1 << 30 };

/* A function's ways are found whatever their length, because it may be met again by a shorter way.
 */
struct search {
    struct tail_calls *tail_calls;
    name_id goal;
    uint32_t max_edges; /* with the call */
};

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;
    return THREE_WAY(a->owner, b->owner) ?: THREE_WAY(a->from, b->from) ?: THREE_WAY(a->target, b->target);
}

static void add_branch(struct tail_calls *tail_calls, struct table *seen, struct count branch)
{
    const struct binary *binary = tail_calls->binary;
    enum flow flow = code_flow(&binary->code, branch.from);
    if (flow == FLOW_ONWARD || flow == FLOW_RETURN ||
        table_get(seen, (struct key){branch.from, branch.to, 0, 0})->count++ > 0)
        return;
    const struct part *from = functions_part_at(&binary->functions, branch.from);
    const struct part *to = functions_part_at(&binary->functions, branch.to);
    if (!from || !to || table_get(seen, (struct key){branch.from, to->function, 1, 0})->count > 0)
        return;
    if (flow == FLOW_CALL) {
        PUSH(&tail_calls->calls, (struct edge){branch.from, branch.from, to->function});
    } else if (flow == FLOW_JUMP ? from->function != to->function : from != to) {
        PUSH(&tail_calls->jumps, (struct edge){from->function, branch.from, to->function});
        tail_calls->is_jumped_to[to->function] = true;
    } else {
        return;
    }
    table_get(seen, (struct key){branch.from, to->function, 1, 0})->count++;
}

void tail_calls_init(struct tail_calls *tail_calls, const struct counters *counters)
{
    const struct binary *binary = counters->source->binary;
    *tail_calls =
        (struct tail_calls){.binary = binary,
                            .is_jumped_to = NEW_ARRAY(bool, binary->functions.by_name.count),
                            .visits = NEW_ARRAY(struct visit, binary->functions.by_name.count)};
    struct table seen = {0};
    FOR_EACH (context, &counters->contexts) {
        FOR_EACH (branch, &context->branches)
            add_branch(tail_calls, &seen, *branch);
    }
    table_deinit(&seen);
    vector_sort(&tail_calls->calls, compare_edges);
    vector_sort(&tail_calls->jumps, compare_edges);
}

void tail_calls_deinit(struct tail_calls *tail_calls)
{
    vector_deinit(&tail_calls->calls);
    vector_deinit(&tail_calls->jumps);
    free(tail_calls->is_jumped_to);
    free(tail_calls->visits);
}

static edge_list edges_of(const edge_list *all, uint32_t owner)
{
    size_t end = vector_upper_bound(all, owner, owner);
    size_t start = owner == 0 ? 0 : vector_upper_bound(all, owner, owner - 1);
    return start < end ? (edge_list){all->items + start, end - start, 0} : (edge_list){0};
}

static struct visit ways_from(const struct search *search, name_id function, uint32_t depth);

/* Two ways that are short enough end the whole search. */
static struct visit ways_along(const struct search *search, edge_list edges, uint32_t depth)
{
    struct visit visit = {search->tail_calls->search, NO_WAY, NO_WAY, NULL};
    for (size_t i = 0; i < edges.count && depth + visit.second > search->max_edges; i++) {
        struct visit onward = ways_from(search, edges.items[i].target, depth + 1);
        uint32_t length = onward.shortest + 1;
        visit.second = MIN(visit.second, onward.second + 1);
        if (length < visit.shortest) {
            visit.second = MIN(visit.second, visit.shortest);
            visit.shortest = length;
            visit.way = &edges.items[i];
        } else {
            visit.second = MIN(visit.second, length);
        }
    }
    return visit;
}

static struct visit ways_from(const struct search *search, name_id function, uint32_t depth)
{
    struct tail_calls *tail_calls = search->tail_calls;
    struct visit none = {tail_calls->search, NO_WAY, NO_WAY, NULL};
    if (function == search->goal)
        return (struct visit){.shortest = 0, .second = NO_WAY};
    struct visit *visit = &tail_calls->visits[function];
    if (visit->search != tail_calls->search) {
        if (depth > MAX_TAIL_CALLS)
            return none;
        *visit = none;
        *visit = ways_along(search, edges_of(&tail_calls->jumps, function), depth);
    }
    return *visit;
}

void tail_calls_between(struct tail_calls *tail_calls, place call, place next, id_list *places)
{
    name_id goal = tail_calls->jumps.count > 0
                       ? functions_name_at(&tail_calls->binary->functions, next)
                       : NO_INDEX;
    if (goal == NO_INDEX || !tail_calls->is_jumped_to[goal])
        return;
    edge_list targets = edges_of(&tail_calls->calls, call);
    FOR_EACH (edge, &targets) {
        if (edge->target == goal)
            return;
    }
    tail_calls->search++;
    uint64_t max_jumps = MIN((uint64_t)tail_calls->binary->options->max_tail_calls, MAX_TAIL_CALLS);
    struct search search = {tail_calls, goal, (uint32_t)max_jumps + 1};
    struct visit start = ways_along(&search, targets, 0);
    if (start.shortest > search.max_edges || start.second <= search.max_edges)
        return;
    size_t first = places->count;
    for (const struct edge *edge = start.way; edge->target != goal;) {
        edge = tail_calls->visits[edge->target].way;
        PUSH(places, edge->from);
    }
    context_reverse_from(places, first);
}
