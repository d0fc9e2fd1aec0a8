/* A function in SSA form. Nodes lie in one array that never moves, and refer to each other by
 * index.
 *
 * There are no lists of uses. A pass turns a node into a COPY of its replacement or into a NOP,
 * resolves the operands of the nodes that it visits later, and leaves the rest to ir_tidy.
 * verify.c lists what holds between passes. */
#ifndef WASM_IR_GRAPH_H
#define WASM_IR_GRAPH_H

#include "wasm/ir/ops.h"
#include "wasm/ir/work.h"

typedef uint32_t ir_ref; /* 0 is none */

/* An inline site, and a position in its function. */
typedef uint32_t ir_source;
enum { IR_POSITION_BITS = 23 };

/* The registers for arguments. The rest are passed in memory, as are all results but the first. */
enum { IR_INTEGER_ARGUMENTS = 7, IR_FLOAT_ARGUMENTS = 8 };

struct ir_node {
    uint8_t op, type, detail;
    uint32_t block;
    ir_source source;
    ir_ref in[3]; /* for any number of operands: their count, their offset, and the room there */
    union {
        uint64_t immediate; /* of a constant, its bits, with zeroes above narrow ones */
        const struct ir_cases *cases;
        const struct ir_state *state;
    };
};

struct ir_cases {
    uint32_t count;
    uint32_t successors[]; /* indices */
};

/* An interpreter's frame. The operands of an exit are those of the outermost frame first: its live
 * locals, and then its stack. */
struct ir_state {
    const struct ir_state *caller;
    uint32_t function, position;
    uint32_t local_count, height;
    const uint64_t *live;
};

enum ir_reason { IR_REASON_COLD = 1, IR_REASON_TARGET, IR_REASON_FORCED }; /* an exit's detail */

typedef IR_VECTOR(ir_ref) ir_refs;
typedef IR_VECTOR(struct ir_block *) ir_blocks;

struct ir_block {
    uint32_t id;
    ir_ref end;
    ir_refs phis, nodes;
    ir_blocks predecessors, successors;
    float chance; /* that its predecessor goes here, if that has a choice */

    /* From ir_analyze. */
    uint32_t order, last; /* it dominates those from itself to the last */
    struct ir_block *dominator;
    struct ir_block *loop;  /* the header of the innermost one around it, perhaps itself; or NULL */
    struct ir_block *outer; /* of a header: the next loop around it */
    float frequency;        /* for each time that the function runs */
};

struct ir_graph {
    struct ir_work *work;
    struct ir_node *nodes;
    uint32_t node_count;
    ir_blocks blocks; /* by id; the first is the entry */
    /* From ir_analyze: the reachable blocks, each before those that it dominates and, but for back
     * edges, before its successors. */
    ir_blocks order;
    bool is_analyzed;
    uint64_t memory_size; /* that the guest's memory has at least */
    ir_ref *constants;    /* a hash set */
    uint32_t constant_count, constant_capacity;
};

enum { IR_THE_INSTANCE = 1 };

/* Estimates look at no more of the loops around a block, or their cost would be quadratic. */
enum { IR_WEIGHED_LOOPS = 12 };

struct ir_inputs {
    ir_ref *items;
    uint32_t count;
};

void ir_graph_init(struct ir_graph *graph, struct ir_work *work);

static ALWAYS_INLINE struct ir_node *ir_at(const struct ir_graph *graph, ir_ref ref)
{
    return &graph->nodes[ref];
}

static ALWAYS_INLINE unsigned ir_traits(const struct ir_node *node)
{
    return ir_ops[node->op].traits;
}

static ALWAYS_INLINE struct ir_inputs ir_inputs_of(const struct ir_graph *graph,
                                                   struct ir_node *node)
{
    uint32_t count = ir_ops[node->op].count;
    if (count != IR_ANY_COUNT)
        return (struct ir_inputs){node->in, count};
    return (struct ir_inputs){(ir_ref *)(graph->work->memory + node->in[1]), node->in[0]};
}

static ALWAYS_INLINE struct ir_block *ir_block_of(const struct ir_graph *graph, ir_ref ref)
{
    return graph->blocks.items[graph->nodes[ref].block];
}

static ALWAYS_INLINE bool ir_dominates(const struct ir_block *a, const struct ir_block *b)
{
    return b->order - a->order <= a->last - a->order;
}

static ALWAYS_INLINE bool ir_is_constant(const struct ir_graph *graph, ir_ref ref)
{
    return graph->nodes[ref].op == IR_CONST;
}

/* An integer constant's value, with its sign. */
static ALWAYS_INLINE int64_t ir_signed(const struct ir_node *node)
{
    return node->type == IR_I32 ? (int32_t)node->immediate : (int64_t)node->immediate;
}

/* ---- Building ---- */

/* A node that is in no block's list yet. */
static ALWAYS_INLINE ir_ref ir_add_node(struct ir_graph *graph, struct ir_node node)
{
    if (UNLIKELY(graph->node_count == IR_MAX_NODES))
        fw_replay_fail("it needs more than %d nodes", IR_MAX_NODES);
    graph->nodes[graph->node_count] = node;
    return graph->node_count++;
}

/* Puts it among the phis, after the other nodes, or at the end. */
static ALWAYS_INLINE ir_ref ir_append(struct ir_graph *graph, struct ir_block *block,
                                      struct ir_node node)
{
    node.block = block->id;
    ir_ref ref = ir_add_node(graph, node);
    if (ir_traits(&node) & IR_ENDS_BLOCK)
        block->end = ref;
    else
        ir_push(graph->work, node.op == IR_PHI ? &block->phis : &block->nodes, ref);
    return ref;
}

/* Equal constants are one node. */
ir_ref ir_constant(struct ir_graph *graph, unsigned type, uint64_t bits);

/* For a node with any number of operands. */
void ir_add_input(struct ir_graph *graph, ir_ref ref, ir_ref input);

struct ir_block *ir_add_block(struct ir_graph *graph);
void ir_add_edge(struct ir_graph *graph, struct ir_block *from, struct ir_block *to);

/* ---- Changing ---- */

static ALWAYS_INLINE ir_ref ir_resolve(const struct ir_graph *graph, ir_ref ref)
{
    ir_ref found = ref;
    while (UNLIKELY(graph->nodes[found].op == IR_COPY))
        found = graph->nodes[found].in[0];
    if (UNLIKELY(found != ref))
        graph->nodes[ref].in[0] = found;
    return found;
}

static ALWAYS_INLINE void ir_resolve_inputs(const struct ir_graph *graph, struct ir_node *node)
{
    /* Looking at unused operands too costs less than a branch on their count. */
    const struct ir_node *all = graph->nodes;
    if (ir_ops[node->op].count != IR_ANY_COUNT &&
        LIKELY((all[node->in[0]].op != IR_COPY) & (all[node->in[1]].op != IR_COPY) &
               (all[node->in[2]].op != IR_COPY)))
        return;
    struct ir_inputs inputs = ir_inputs_of(graph, node);
    for (uint32_t i = 0; i < inputs.count; i++)
        inputs.items[i] = ir_resolve(graph, inputs.items[i]);
}

static inline void ir_replace(const struct ir_graph *graph, ir_ref ref, ir_ref replacement)
{
    graph->nodes[ref].op = IR_COPY;
    graph->nodes[ref].in[0] = replacement;
}

/* The one value other than itself that a phi has, or 0. */
ir_ref ir_only_input(const struct ir_graph *graph, ir_ref phi);

/* Drops the replaced and removed nodes, and analyzes the graph again if its edges have changed. */
void ir_tidy(struct ir_graph *graph);

/* Removes unreachable blocks, joins those that only follow each other, and fills their last part.
 */
void ir_analyze(struct ir_graph *graph);

/* A number that an integer, taken as unsigned, never exceeds. */
uint64_t ir_upper_bound(const struct ir_graph *graph, ir_ref ref);

/* Whether an access is at a constant address that every memory of the module has. */
bool ir_is_always_inside(const struct ir_graph *graph, ir_ref address, uint64_t end);
bool ir_may_trap(const struct ir_graph *graph, const struct ir_node *node);

#endif
