/* Value numbering: a node goes if one that dominates it has the same expression. For a load that
 * may be a store, whose value is then forwarded. The first of the two has not trapped, so the
 * second would not. */
#include "wasm/opt/memory.h"
#include "wasm/opt/passes.h"

static void number(struct opt_table *table, struct opt_memory *memory, struct ir_block *block,
                   ir_ref ref)
{
    struct ir_graph *graph = table->graph;
    struct ir_node *node = ir_at(graph, ref);
    if (node->op == IR_PARAM || node->op == IR_CALL || node->op == IR_CALL_REF)
        return;
    ir_resolve_inputs(graph, node);
    struct opt_expression expression = opt_versioned(memory, ref);
    ir_ref found = ir_traits(node) & IR_WRITES ? 0 : opt_table_find(table, &expression, block);
    if (!found || !IR_STEP(graph->work, "v%u, %s, is the same as v%u, %s", ref,
                           ir_ops[node->op].name, found, ir_ops[ir_at(graph, found)->op].name))
        opt_table_add(table, &expression, ref);
    else if (node->type == IR_VOID)
        node->op = IR_NOP;
    else
        ir_replace(graph, ref, opt_value_from(graph, block, found, node));
}

void opt_gvn(struct ir_graph *graph)
{
    struct opt_table table;
    struct opt_memory memory;
    opt_table_init(&table, graph);
    opt_memory_init(&memory, graph);
    IR_EACH (block, graph->order) {
        ir_refs nodes = opt_take_nodes(graph, block);
        IR_EACH (ref, nodes) {
            number(&table, &memory, block, ref);
            ir_push(graph->work, &block->nodes, ref);
        }
    }
}
