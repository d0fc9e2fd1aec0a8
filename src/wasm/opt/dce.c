/* Dead code: what no effect, trap or terminator needs. */
#include "wasm/opt/passes.h"

struct marker {
    const struct ir_graph *graph;
    bool *is_needed;
    ir_refs waiting;
};

static void mark(struct marker *marker, ir_ref root)
{
    if (marker->is_needed[root])
        return;
    marker->is_needed[root] = true;
    marker->waiting.items[marker->waiting.count++] = root;
    while (marker->waiting.count > 0) {
        struct ir_node *node = ir_at(marker->graph, marker->waiting.items[--marker->waiting.count]);
        struct ir_inputs inputs = ir_inputs_of(marker->graph, node);
        IR_EACH (input, inputs) {
            if (!marker->is_needed[input])
                marker->waiting.items[marker->waiting.count++] = input;
            marker->is_needed[input] = true;
        }
    }
}

static void sweep(const struct marker *marker, ir_refs refs)
{
    IR_EACH (ref, refs) {
        if (!marker->is_needed[ref])
            ir_at(marker->graph, ref)->op = IR_NOP;
    }
}

void opt_dce(struct ir_graph *graph)
{
    /* Dead nodes use each other, so they go together. */
    if (!IR_STEP(graph->work, "what is not needed is removed"))
        return;
    struct marker marker = {graph,
                            IR_ARRAY(graph->work, bool, graph->node_count),
                            {.items = IR_ARRAY(graph->work, ir_ref, graph->node_count)}};
    IR_EACH (block, graph->order) {
        mark(&marker, block->end);
        IR_EACH (ref, block->nodes) {
            if ((ir_traits(ir_at(graph, ref)) & IR_WRITES) || ir_may_trap(graph, ir_at(graph, ref)))
                mark(&marker, ref);
        }
    }
    IR_EACH (block, graph->order) {
        sweep(&marker, block->phis);
        sweep(&marker, block->nodes);
    }
}
