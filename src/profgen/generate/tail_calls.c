#include "profgen/generate/tail_calls.h"

enum { MAX_TAIL_CALLS = 1024 };

struct search {
    struct tail_calls *tail_calls;
    edge_list targets; /* of the call */
    name_id goal;
    uint32_t max_jumps;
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
    vector_deinit(&tail_calls->forks);
    free(tail_calls->is_jumped_to);
    free(tail_calls->visits);
}

static edge_list edges_of(const edge_list *all, uint32_t owner)
{
    size_t end = vector_upper_bound(all, owner, owner);
    size_t start = owner == 0 ? 0 : vector_upper_bound(all, owner, owner - 1);
    return start < end ? (edge_list){all->items + start, end - start, 0} : (edge_list){0};
}

/* Queues the functions that `edges` are the first to lead to. True if one is the goal. */
static bool reach(const struct search *search, edge_list edges, uint32_t jumps,
                  const struct edge *closed)
{
    struct tail_calls *tail_calls = search->tail_calls;
    FOR_EACH (edge, &edges) {
        struct visit *visit = &tail_calls->visits[edge->target];
        if (edge == closed || visit->search == tail_calls->search)
            continue;
        *visit = (struct visit){tail_calls->search, jumps, edge};
        if (edge->target == search->goal)
            return true;
        PUSH(&tail_calls->queue, edge->target);
    }
    return false;
}

/* Looks for a shortest way that does not take `closed`, and leaves it in the visits. */
static bool find_way(const struct search *search, const struct edge *closed)
{
    struct tail_calls *tail_calls = search->tail_calls;
    tail_calls->search++;
    tail_calls->queue.count = 0;
    bool is_found = reach(search, search->targets, 0, closed);
    for (size_t i = 0; !is_found && i < tail_calls->queue.count; i++) {
        name_id function = tail_calls->queue.items[i];
        uint32_t jumps = tail_calls->visits[function].jumps;
        if (jumps == search->max_jumps)
            break;
        is_found = reach(search, edges_of(&tail_calls->jumps, function), jumps + 1, closed);
    }
    return is_found;
}

/* Any other way leaves the one just found at a fork. Pushes the places of that one, from the last.
 */
static bool is_only_way(const struct search *search, id_list *places)
{
    struct tail_calls *tail_calls = search->tail_calls;
    tail_calls->forks.count = 0;
    const struct visit *visit = &tail_calls->visits[search->goal];
    for (; visit->jumps > 0; visit = &tail_calls->visits[visit->edge->owner]) {
        PUSH(places, visit->edge->from);
        if (edges_of(&tail_calls->jumps, visit->edge->owner).count > 1)
            PUSH(&tail_calls->forks, visit->edge);
    }
    if (search->targets.count > 1)
        PUSH(&tail_calls->forks, visit->edge);
    FOR_EACH (taken, &tail_calls->forks) {
        if (find_way(search, *taken))
            return false;
    }
    return true;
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
                            (uint32_t)max_jumps};
    size_t first = places->count;
    if (find_way(&search, NULL) && tail_calls->visits[goal].jumps > 0 &&
        !is_only_way(&search, places))
        places->count = first;
}
