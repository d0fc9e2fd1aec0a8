/* Ties are broken as LLVM breaks them, by the order of names. */
#include "profgen/preinline/call_order.h"

#include "profgen/common/counts.h"

#define FINISHED UINT32_MAX

struct arc {
    uint32_t from, to; /* vertices */
    uint64_t weight;
    uint32_t rank; /* among those of a cycle, before they are sorted by weight */
    bool is_in_tree;
};

struct vertex {
    uint32_t first_arc, end_arc, next_arc;
    uint32_t number, lowest; /* of Tarjan's search; 0 before it comes by */

    /* Within a cycle. */
    uint32_t group, waits_for;
    bool is_member, is_queued;
};

struct graph {
    id_list functions; /* by vertex; sorted by name */
    struct vertex *vertices;
    VECTOR(struct arc) arcs;
    id_list path, open; /* the search's two stacks */
    uint32_t visits;
    id_list bottom_up;
};

uint64_t call_frequency(const struct samples *caller, const struct node *callee)
{
    uint64_t entries = samples_entry_estimate(callee->samples);
    uint64_t calls = samples_call_count(caller, callee->call, callee->function);
    return MAX(entries, calls);
}

/* Returns the vertex of each name, as an array to be freed. */
static uint32_t *number_functions(struct graph *graph, const struct names *names,
                                  const node_list *nodes)
{
    uint32_t *vertex_of = NEW_ARRAY(uint32_t, names->texts.keys.count);
    FOR_EACH (node, nodes) {
        if (vertex_of[(*node)->function]++ == 0)
            PUSH(&graph->functions, (*node)->function);
    }
    names_sort(names, &graph->functions);
    for (uint32_t i = 0; i < graph->functions.count; i++)
        vertex_of[graph->functions.items[i]] = i;
    graph->vertices = NEW_ARRAY(struct vertex, graph->functions.count);
    return vertex_of;
}

static int compare_ends(const void *left, const void *right)
{
    const struct arc *a = left;
    const struct arc *b = right;
    return THREE_WAY(a->from, b->from) ?: THREE_WAY(a->to, b->to);
}

static void build(struct graph *graph, const struct names *names, const node_list *nodes,
                  uint64_t cold)
{
    uint32_t *vertex_of = number_functions(graph, names, nodes);
    struct table weights = {0};
    FOR_EACH (each, nodes) {
        const struct node *node = *each;
        if (node->parent->parent)
            count_add(&table_get(&weights, (struct key){vertex_of[node->parent->function],
                                                        vertex_of[node->function], 0, 0})
                           ->count,
                      node->samples && node->parent->samples
                          ? call_frequency(node->parent->samples, node)
                          : 0);
    }
    FOR_EACH_ENTRY (entry, &weights) {
        if (cold == 0 || entry->count > cold)
            PUSH(&graph->arcs,
                 (struct arc){.from = entry->key.a, .to = entry->key.b, .weight = entry->count});
    }
    vector_sort(&graph->arcs, compare_ends);
    for (uint32_t i = 0; i < graph->arcs.count; i++) {
        struct vertex *vertex = &graph->vertices[graph->arcs.items[i].from];
        if (vertex->end_arc == 0)
            vertex->first_arc = vertex->next_arc = i;
        vertex->end_arc = i + 1;
    }
    table_deinit(&weights);
    free(vertex_of);
}

static uint32_t group_of(struct vertex *vertices, uint32_t vertex)
{
    while (vertices[vertex].group != vertex)
        vertex = vertices[vertex].group = vertices[vertices[vertex].group].group;
    return vertex;
}

static int compare_weights(const void *left, const void *right, void *arcs)
{
    const struct arc *a = (const struct arc *)arcs + *(const uint32_t *)left;
    const struct arc *b = (const struct arc *)arcs + *(const uint32_t *)right;
    return THREE_WAY(b->weight, a->weight) ?: THREE_WAY(a->rank, b->rank);
}

/* Marks the heaviest spanning tree. Returns the cycle's arcs from the heaviest. */
static id_list span_cycle(struct graph *graph, const id_list *members)
{
    struct vertex *vertices = graph->vertices;
    id_list inner = {0};
    FOR_EACH (member, members) {
        vertices[*member].group = *member;
        for (uint32_t i = vertices[*member].first_arc; i < vertices[*member].end_arc; i++) {
            graph->arcs.items[i].rank = (uint32_t)inner.count;
            if (vertices[graph->arcs.items[i].to].is_member)
                PUSH(&inner, i);
        }
    }
    if (inner.count > 1)
        qsort_r(inner.items, inner.count, sizeof *inner.items, compare_weights, graph->arcs.items);
    FOR_EACH (index, &inner) {
        struct arc *arc = &graph->arcs.items[*index];
        uint32_t from = group_of(vertices, arc->from);
        uint32_t to = group_of(vertices, arc->to);
        arc->is_in_tree = from != to;
        vertices[to].group = from;
        vertices[arc->to].waits_for += arc->is_in_tree;
    }
    return inner;
}

/* Puts the members in the order of the tree, callees first. */
static void sort_cycle(struct graph *graph, id_list *members)
{
    struct vertex *vertices = graph->vertices;
    FOR_EACH (member, members)
        vertices[*member].is_member = true;
    id_list inner = span_cycle(graph, members);
    size_t end = members->count;
    FOR_EACH (index, &inner) {
        uint32_t from = graph->arcs.items[*index].from;
        if (vertices[from].waits_for == 0 && !vertices[from].is_queued)
            members->items[--end] = from;
        vertices[from].is_queued = true;
    }
    for (size_t next = members->count; next-- > end;) {
        struct vertex *vertex = &vertices[members->items[next]];
        vertex->is_member = false;
        for (uint32_t i = vertex->first_arc; i < vertex->end_arc; i++) {
            const struct arc *arc = &graph->arcs.items[i];
            if (arc->is_in_tree && --vertices[arc->to].waits_for == 0)
                members->items[--end] = arc->to;
        }
    }
    vector_deinit(&inner);
}

static void close_component(struct graph *graph, uint32_t head, bool sorts_cycles)
{
    size_t first = graph->bottom_up.count;
    do {
        uint32_t member = graph->open.items[--graph->open.count];
        graph->vertices[member].number = FINISHED;
        PUSH(&graph->bottom_up, member);
    } while (LAST(&graph->bottom_up) != head);
    id_list members = {graph->bottom_up.items + first, graph->bottom_up.count - first, 0};
    if (sorts_cycles && members.count > 1)
        sort_cycle(graph, &members);
}

static void enter(struct graph *graph, uint32_t vertex)
{
    graph->vertices[vertex].number = graph->vertices[vertex].lowest = ++graph->visits;
    PUSH(&graph->path, vertex);
    PUSH(&graph->open, vertex);
}

static void search_from(struct graph *graph, uint32_t start, bool sorts_cycles)
{
    for (enter(graph, start); graph->path.count > 0;) {
        uint32_t at = LAST(&graph->path);
        struct vertex *vertex = &graph->vertices[at];
        if (vertex->next_arc < vertex->end_arc) {
            uint32_t to = graph->arcs.items[vertex->next_arc++].to;
            if (graph->vertices[to].number == 0)
                enter(graph, to);
            else
                vertex->lowest = MIN(vertex->lowest, graph->vertices[to].number);
            continue;
        }
        if (--graph->path.count > 0) {
            struct vertex *caller = &graph->vertices[LAST(&graph->path)];
            caller->lowest = MIN(caller->lowest, vertex->lowest);
        }
        if (vertex->lowest == vertex->number)
            close_component(graph, at, sorts_cycles);
    }
}

id_list order_top_down(const struct names *names, const node_list *nodes, uint64_t cold,
                       bool sorts_cycles)
{
    struct graph graph = {0};
    build(&graph, names, nodes, cold);
    for (uint32_t vertex = 0; vertex < graph.functions.count; vertex++) {
        if (graph.vertices[vertex].number == 0)
            search_from(&graph, vertex, sorts_cycles);
    }
    id_list order = {0};
    for (size_t i = graph.bottom_up.count; i-- > 0;)
        PUSH(&order, graph.functions.items[graph.bottom_up.items[i]]);
    vector_deinit(&graph.functions);
    free(graph.vertices);
    vector_deinit(&graph.arcs);
    vector_deinit(&graph.path);
    vector_deinit(&graph.open);
    vector_deinit(&graph.bottom_up);
    return order;
}
