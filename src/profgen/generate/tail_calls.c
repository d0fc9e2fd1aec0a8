#include "profgen/generate/tail_calls.h"

enum { MAX_TAIL_CALLS = 1024 };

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

static uint32_t ways_from(struct tail_calls *tail_calls, name_id function, name_id goal,
                          uint64_t jumps_left);

static struct visit ways_along(struct tail_calls *tail_calls, edge_list edges, name_id goal,
                               uint64_t jumps_left)
{
    struct visit visit = {.search = tail_calls->search};
    for (size_t i = 0; i < edges.count && visit.ways < 2; i++) {
        uint32_t ways = ways_from(tail_calls, edges.items[i].target, goal, jumps_left);
        visit.ways = MIN(visit.ways + ways, 2);
        visit.way = ways > 0 ? &edges.items[i] : visit.way;
    }
    return visit;
}

static uint32_t ways_from(struct tail_calls *tail_calls, name_id function, name_id goal,
                          uint64_t jumps_left)
{
    if (function == goal)
        return 1;
    struct visit *visit = &tail_calls->visits[function];
    if (visit->search != tail_calls->search) {
        if (jumps_left == 0)
            return 0;
        *visit = (struct visit){.search = tail_calls->search};
        *visit =
            ways_along(tail_calls, edges_of(&tail_calls->jumps, function), goal, jumps_left - 1);
    }
    return visit->ways;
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
    struct visit start =
        ways_along(tail_calls, targets, goal,
                   MIN((uint64_t)tail_calls->binary->options->max_tail_calls, MAX_TAIL_CALLS));
    size_t first = places->count;
    for (const struct edge *edge = start.way; start.ways == 1 && edge->target != goal;) {
        edge = tail_calls->visits[edge->target].way;
        PUSH(places, edge->from);
    }
    context_reverse_from(places, first);
}
