/* The one definition of "the same expression", for value numbering, forwarding, aliasing, dead
 * stores and partial redundancy. It is a copy of all that decides a node's value, so comparing
 * changes no node. A store is the expression of the loads that would read what it writes. */
#ifndef WASM_OPT_EXPRESSION_H
#define WASM_OPT_EXPRESSION_H

#include "wasm/ir/graph.h"

/* A state of memory: the node that wrote last, a merge of states, or 0 for that at the entry. */
typedef uint32_t opt_version;

struct opt_expression {
    uint8_t op, type, detail; /* an access has no type, and its width has no sign */
    uint8_t padding;
    ir_ref in[3];
    uint64_t immediate;
    uint64_t version; /* of an access: the last state that may have changed its bytes */
};

static inline bool opt_is_access(const struct opt_expression *expression)
{
    return expression->op == IR_LOAD || expression->op == IR_GET;
}

/* Without a version. */
static ALWAYS_INLINE struct opt_expression opt_expression_of(const struct ir_graph *graph,
                                                             const struct ir_node *node)
{
    ir_ref base = ir_resolve(graph, node->in[0]);
    if (node->op == IR_LOAD || node->op == IR_STORE)
        return (struct opt_expression){IR_LOAD, IR_VOID, node->detail & ~1, .in = {base},
                                       node->immediate};
    if (node->op == IR_GET || node->op == IR_PUT)
        return (struct opt_expression){
            IR_GET, (node->op == IR_GET ? node : ir_at(graph, node->in[1]))->type, node->detail,
            .in = {base}, node->immediate};
    ir_ref second = ir_resolve(graph, node->in[1]);
    bool swaps = ir_traits(node) & IR_COMMUTES && base > second;
    return (struct opt_expression){
        node->op, node->type, node->detail,
        .in = {swaps ? second : base, swaps ? base : second, ir_resolve(graph, node->in[2])}};
}

static inline bool opt_is_same(const struct opt_expression *a, const struct opt_expression *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* The nodes that have been seen to compute each expression. */
struct opt_table {
    struct ir_graph *graph;
    uint32_t *buckets;
    uint32_t mask;
    IR_VECTOR(struct opt_entry) entries;
};

void opt_table_init(struct opt_table *table, struct ir_graph *graph);
void opt_table_add(struct opt_table *table, const struct opt_expression *expression, ir_ref ref);

/* One of the latest whose block dominates this one, or is anywhere if that is NULL; or else 0. */
ir_ref opt_table_find(const struct opt_table *table, const struct opt_expression *expression,
                      const struct ir_block *block);

/* The value of `wanted`, from a node with the same expression. Between accesses that may take a
 * conversion, which is appended to the block. */
ir_ref opt_value_from(struct ir_graph *graph, struct ir_block *block, ir_ref found,
                      const struct ir_node *wanted);

#endif
