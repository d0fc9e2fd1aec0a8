/* Partial redundancy elimination. A node whose value some paths into a merge already have becomes
 * a phi there, and the other paths compute it, if by the frequencies that is less work. A loop
 * invariant is the case where the back edges have the value because it is that very phi.
 *
 * A load is put on a path only where it cannot trap, or where it is the next thing that can. */
#include "wasm/opt/memory.h"
#include "wasm/opt/passes.h"

#define IMPOSSIBLE 1e30F
#define WORTHWHILE 0.6F  /* of the work that is saved, this much may be spent */
#define LEAST_SHARE 0.2F /* of a loop's iterations, for a value to be held throughout it */

enum { MAX_PLAN = 48, MAX_DEPTH = 4, MAX_PATHS = 8, MAX_VISITS = 64, MAX_ACCESSES = 12 };

/* How to have an expression's value at the end of a block, or at the start of a merge. */
struct way {
    enum { IS_FOUND, IS_COMPUTED, IS_MERGED, IS_OWN_PHI } kind;
    struct opt_expression expression;
    struct ir_block *block, *merge;
    const struct way *parent;
    const struct way *source; /* the way whose phi it is */
    struct way *paths;
    ir_ref ref; /* that is found, or the phi */
};

struct pre {
    struct ir_graph *graph;
    struct opt_table table;
    struct opt_memory memory;
    /* The accesses through each base, the latest first. */
    ir_ref *latest_access, *earlier_access;

    const struct ir_block *block;
    struct ir_node node;
    bool is_next_to_trap;
    struct way plan[MAX_PLAN];
    unsigned used, visits;
};

static bool cannot_trap(const struct pre *pre, const struct opt_expression *load,
                        const struct ir_block *block)
{
    const struct ir_graph *graph = pre->graph;
    uint64_t end = load->immediate + ir_bytes_of(load->detail);
    if (ir_is_always_inside(graph, load->in[0], end))
        return true;
    /* Memory never shrinks. */
    ir_ref ref = load->in[0] < pre->memory.node_count ? pre->latest_access[load->in[0]] : 0;
    for (unsigned i = 0; ref && i < MAX_ACCESSES; i++, ref = pre->earlier_access[ref]) {
        const struct ir_node *access = ir_at(graph, ref);
        ir_ref moved = ir_resolve(graph, ref);
        bool is_moved =
            ir_at(graph, moved)->op == IR_LOAD && ir_at(graph, moved)->in[0] == load->in[0];
        access = is_moved ? ir_at(graph, moved) : access;
        if (access->immediate + ir_bytes_of(access->detail) >= end &&
            ir_dominates(graph->blocks.items[access->block], block))
            return true;
    }
    return false;
}

static bool can_compute(const struct pre *pre, const struct way *way)
{
    if (way->expression.op != IR_LOAD)
        return true;
    bool is_next =
        pre->is_next_to_trap && way->parent == pre->plan && pre->plan->merge == pre->block;
    return is_next || cannot_trap(pre, &way->expression, way->block);
}

/* Whether all that the expression depends on is there at the start of a merge. */
static bool can_merge_at(const struct pre *pre, const struct opt_expression *expression,
                         const struct ir_block *merge)
{
    if (!merge || merge->predecessors.count > MAX_PATHS)
        return false;
    for (unsigned i = 0; i < COUNT_OF(expression->in) && expression->in[i]; i++) {
        const struct ir_node *input = ir_at(pre->graph, expression->in[i]);
        uint32_t order = ir_block_of(pre->graph, expression->in[i])->order;
        bool is_own_phi = input->op == IR_PHI && order == merge->order && merge->loop != merge;
        if (!(ir_traits(input) & IR_NO_BLOCK) && order >= merge->order && !is_own_phi)
            return false;
    }
    opt_version version = (opt_version)expression->version;
    return version == 0 || version == (OPT_MERGE | merge->id) ||
           opt_version_block(&pre->memory, version)->order < merge->order;
}

static struct opt_expression along(struct pre *pre, struct opt_expression expression,
                                   const struct ir_block *merge, uint32_t path)
{
    struct ir_node node = pre->node;
    for (unsigned i = 0; i < ir_ops[node.op].count; i++) {
        struct ir_node *input = ir_at(pre->graph, node.in[i] = expression.in[i]);
        if (input->op == IR_PHI && input->block == merge->id &&
            expression.in[i] < pre->memory.node_count)
            node.in[i] = ir_inputs_of(pre->graph, input).items[path];
    }
    expression = opt_expression_of(pre->graph, &node);
    if (opt_is_access(&expression))
        opt_set_version_at_end(&pre->memory, &expression, merge->predecessors.items[path]);
    return expression;
}

static struct ir_block *nearest_merge(const struct ir_block *block)
{
    for (unsigned i = 0; block && i < MAX_PATHS; i++, block = block->dominator) {
        if (block->predecessors.count > 1)
            return (struct ir_block *)block;
    }
    return NULL;
}

static float plan_at_end(struct pre *pre, struct way *way, unsigned depth);

/* Takes this way if it costs less than `*best`. */
static void try_merge(struct pre *pre, struct way *way, struct ir_block *merge, unsigned depth,
                      float *best)
{
    if (depth == MAX_DEPTH || !can_merge_at(pre, &way->expression, merge) ||
        pre->used + merge->predecessors.count > MAX_PLAN ||
        (merge->loop == merge && pre->block->frequency < LEAST_SHARE * merge->frequency))
        return;
    struct way before = *way;
    unsigned used = pre->used;
    way->kind = IS_MERGED;
    way->merge = merge;
    way->paths = pre->plan + used;
    pre->used += merge->predecessors.count;
    float cost = 0;
    for (uint32_t i = 0; i < merge->predecessors.count && cost < *best; i++) {
        way->paths[i] = (struct way){.expression = along(pre, way->expression, merge, i),
                                     .block = merge->predecessors.items[i],
                                     .parent = way};
        cost += plan_at_end(pre, &way->paths[i], depth + 1);
    }
    if (cost < *best) {
        *best = cost;
    } else {
        *way = before;
        pre->used = used;
    }
}

/* Whether the paths into a merge that is no loop's header can differ in having the value. */
static bool may_differ(const struct pre *pre, const struct opt_expression *expression,
                       const struct ir_block *merge)
{
    for (unsigned i = 0; i < COUNT_OF(expression->in); i++) {
        const struct ir_node *input = ir_at(pre->graph, expression->in[i]);
        if (input->op == IR_PHI && input->block == merge->id)
            return true;
    }
    return expression->version == (OPT_MERGE | merge->id) ||
           opt_table_find(&pre->table, expression, NULL);
}

static void try_merges(struct pre *pre, struct way *way, unsigned depth, float *best)
{
    struct ir_block *merge = nearest_merge(way->block);
    try_merge(pre, way, way->block->loop, depth, best);
    if (merge && merge != way->block->loop && can_merge_at(pre, &way->expression, merge) &&
        may_differ(pre, &way->expression, merge))
        try_merge(pre, way, merge, depth, best);
}

/* The write that an access reads exactly, or 0. Later in a loop, the table cannot have it yet. */
static ir_ref store_of(struct pre *pre, const struct opt_expression *access)
{
    ir_ref ref = (ir_ref)access->version;
    if (ref & OPT_MERGE ||
        (ir_at(pre->graph, ref)->op != IR_STORE && ir_at(pre->graph, ref)->op != IR_PUT))
        return 0;
    struct opt_expression written = opt_versioned(&pre->memory, ref);
    return opt_is_same(&written, access) ? ref : 0;
}

static float plan_at_end(struct pre *pre, struct way *way, unsigned depth)
{
    if (++pre->visits > MAX_VISITS)
        return IMPOSSIBLE;
    way->kind = IS_FOUND;
    if ((way->ref = store_of(pre, &way->expression)
                        ?: opt_table_find(&pre->table, &way->expression, way->block)))
        return 0;
    way->kind = IS_OWN_PHI;
    for (way->source = way->parent; way->source; way->source = way->source->parent) {
        if (opt_is_same(&way->source->expression, &way->expression) &&
            ir_dominates(way->source->merge, way->block))
            return 0;
    }
    way->kind = IS_COMPUTED;
    float best = can_compute(pre, way) ? way->block->frequency : IMPOSSIBLE;
    try_merges(pre, way, depth, &best);
    return best;
}

static ir_ref carry_out(struct pre *pre, struct way *way)
{
    struct ir_graph *graph = pre->graph;
    struct ir_node node = pre->node;
    if (way->kind == IS_FOUND)
        return opt_value_from(graph, way->block, way->ref, &node);
    if (way->kind == IS_OWN_PHI)
        return way->source->ref;
    if (way->kind == IS_COMPUTED) {
        memcpy(node.in, way->expression.in, sizeof node.in);
        if (ir_traits(&node) & IR_COMMUTES && ir_is_constant(graph, node.in[0])) {
            node.in[0] = node.in[1];
            node.in[1] = way->expression.in[0];
        }
        ir_ref ref = ir_append(graph, way->block, node);
        /* In a block that is still to be visited, it comes after nodes that could find it. */
        if (way->block->order < pre->block->order)
            opt_table_add(&pre->table, &way->expression, ref);
        return ref;
    }
    way->ref = ir_append(graph, way->merge,
                         (struct ir_node){IR_PHI, node.type, node.detail, .source = node.source,
                                          .immediate = ~(uint64_t)graph->node_count});
    for (uint32_t i = 0; i < way->merge->predecessors.count; i++)
        ir_add_input(graph, way->ref, carry_out(pre, &way->paths[i]));
    ir_ref only = ir_only_input(graph, way->ref);
    if (only)
        ir_replace(graph, way->ref, only);
    else
        opt_table_add(&pre->table, &way->expression, way->ref);
    return way->ref;
}

/* A compare is better made again beside its branch, and a field is safe only in the instance. */
static bool is_candidate(const struct ir_node *node)
{
    return (ir_traits(node) & IR_IS_PURE && node->op != IR_CMP && node->op != IR_ZEXT) ||
           node->op == IR_LOAD ||
           (node->op == IR_GET && node->detail == IR_OWN && node->in[0] == IR_THE_INSTANCE);
}

static bool eliminate(struct pre *pre, struct ir_block *block, ir_ref ref,
                      const struct opt_expression *expression)
{
    pre->node = *ir_at(pre->graph, ref);
    pre->plan[0] = (struct way){IS_COMPUTED, *expression, .block = block};
    pre->used = 1;
    pre->visits = 0;
    float best = WORTHWHILE * block->frequency;
    try_merges(pre, pre->plan, 0, &best);
    if (pre->plan->kind != IS_MERGED ||
        !IR_STEP(pre->graph->work, "v%u, %s, moves from b%u to the paths into b%u", ref,
                 ir_ops[pre->node.op].name, block->id, pre->plan->merge->id))
        return false;
    ir_replace(pre->graph, ref, carry_out(pre, pre->plan));
    return true;
}

static void visit(struct pre *pre, struct ir_block *block, ir_ref ref)
{
    struct ir_node *node = ir_at(pre->graph, ref);
    ir_resolve_inputs(pre->graph, node);
    if (node->op == IR_LOAD || node->op == IR_STORE) {
        ir_ref base = node->in[0] < pre->memory.node_count ? node->in[0] : 0;
        pre->earlier_access[ref] = pre->latest_access[base];
        pre->latest_access[base] = ref;
    }
    if (is_candidate(node)) {
        struct opt_expression expression = opt_versioned(&pre->memory, ref);
        if (eliminate(pre, block, ref, &expression))
            return;
        opt_table_add(&pre->table, &expression, ref);
    }
    pre->is_next_to_trap &= !(ir_traits(node) & (IR_MAY_TRAP | IR_WRITES));
}

void opt_pre(struct ir_graph *graph)
{
    bool has_merge = false;
    IR_EACH (block, graph->order)
        has_merge |= block->predecessors.count > 1;
    if (!has_merge)
        return;
    struct pre *pre = IR_ARRAY(graph->work, struct pre, 1);
    pre->graph = graph;
    pre->latest_access = IR_ARRAY(graph->work, ir_ref, graph->node_count);
    pre->earlier_access = IR_ARRAY(graph->work, ir_ref, graph->node_count);
    opt_table_init(&pre->table, graph);
    opt_memory_init(&pre->memory, graph);
    IR_EACH (block, graph->order) {
        pre->block = block;
        pre->is_next_to_trap = true;
        IR_EACH (ref, block->nodes) {
            if (ref < pre->memory.node_count)
                visit(pre, block, ref);
        }
    }
}
