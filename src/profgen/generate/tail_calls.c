#include "profgen/generate/tail_calls.h"

enum { MAX_TAIL_CALLS = 1024, OFF_THE_WAY = MAX_TAIL_CALLS + 1 };

struct search {
    struct tail_calls *tail_calls;
    edge_list targets; /* of the call */
    name_id goal;
    uint32_t max_jumps;
    /* While it looks for a detour: around which edge, and how many jumps follow that edge. */
    const struct edge *closed;
    uint32_t rest;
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
    vector_deinit(&tail_calls->queue);
    vector_deinit(&tail_calls->way);
    free(tail_calls->is_jumped_to);
    free(tail_calls->visits);
}

static edge_list edges_of(const edge_list *all, uint32_t owner)
{
    size_t end = vector_upper_bound(all, owner, owner);
    size_t start = owner == 0 ? 0 : vector_upper_bound(all, owner, owner - 1);
    return start < end ? (edge_list){all->items + start, end - start, 0} : (edge_list){0};
}

static void put_on_way(struct tail_calls *tail_calls, name_id function, uint32_t rest)
{
    tail_calls->visits[function] = (struct visit){tail_calls->search, .rest = rest};
}

/* Queues the functions that `edges` reach sooner than any edge before. True if one of them joins
 * the way further on, within the limit. */
static bool reach(const struct search *search, edge_list edges, uint32_t jumps)
{
    struct tail_calls *tail_calls = search->tail_calls;
    FOR_EACH (edge, &edges) {
        struct visit *visit = &tail_calls->visits[edge->target];
        bool is_new = visit->search != tail_calls->search;
        if (is_new || (visit->rest == OFF_THE_WAY && jumps < visit->jumps)) {
            *visit = (struct visit){tail_calls->search, jumps, OFF_THE_WAY, edge};
            PUSH(&tail_calls->queue, edge->target);
        } else if (edge != search->closed && visit->rest <= search->rest &&
                   jumps + visit->rest <= search->max_jumps) {
            *visit = (struct visit){tail_calls->search, jumps, visit->rest, edge};
            return true;
        }
    }
    return false;
}

/* Searches breadth first from `edges`, at whose ends `jumps` have been made. */
static bool joins_way(const struct search *search, edge_list edges, uint32_t jumps)
{
    struct tail_calls *tail_calls = search->tail_calls;
    tail_calls->queue.count = 0;
    bool is_found = reach(search, edges, jumps);
    for (size_t i = 0; !is_found && i < tail_calls->queue.count; i++) {
        name_id function = tail_calls->queue.items[i];
        jumps = tail_calls->visits[function].jumps;
        if (jumps == search->max_jumps)
            break;
        is_found = reach(search, edges_of(&tail_calls->jumps, function), jumps + 1);
    }
    return is_found;
}

static bool find_shortest_way(const struct search *search)
{
    struct tail_calls *tail_calls = search->tail_calls;
    tail_calls->search++;
    put_on_way(tail_calls, search->goal, 0);
    if (!joins_way(search, search->targets, 0))
        return false;
    tail_calls->way.count = 0;
    for (const struct visit *visit = &tail_calls->visits[search->goal];;
         visit = &tail_calls->visits[visit->edge->owner]) {
        PUSH(&tail_calls->way, visit->edge);
        if (visit->jumps == 0)
            return true;
    }
}

/* Any other way leaves the shortest, and joins it further on. What an earlier detour has reached as
 * soon leads nowhere, so all share their visits. */
static bool has_detour(struct search *search)
{
    struct tail_calls *tail_calls = search->tail_calls;
    uint32_t length = (uint32_t)tail_calls->way.count - 1;
    tail_calls->search++;
    for (uint32_t rest = 0; rest <= length; rest++)
        put_on_way(tail_calls, tail_calls->way.items[rest]->target, rest);
    for (uint32_t jumps = 0; jumps <= length; jumps++) {
        search->rest = length - jumps;
        search->closed = tail_calls->way.items[search->rest];
        edge_list edges =
            jumps == 0 ? search->targets : edges_of(&tail_calls->jumps, search->closed->owner);
        if (joins_way(search, edges, jumps))
            return true;
    }
    return false;
}

void tail_calls_between(struct tail_calls *tail_calls, place call, place next, id_list *places)
{
    name_id goal = tail_calls->jumps.count > 0
                       ? functions_name_at(&tail_calls->binary->functions, next)
                       : NO_INDEX;
    if (goal == NO_INDEX || !tail_calls->is_jumped_to[goal])
        return;
    uint64_t max_jumps = MIN((uint64_t)tail_calls->binary->options->max_tail_calls, MAX_TAIL_CALLS);
    struct search search = {tail_calls, edges_of(&tail_calls->calls, call), goal,
                            .max_jumps = (uint32_t)max_jumps};
    if (!find_shortest_way(&search) || tail_calls->way.count == 1 || has_detour(&search))
        return;
    for (size_t i = 0; i + 1 < tail_calls->way.count; i++)
        PUSH(places, tail_calls->way.items[i]->from);
}
