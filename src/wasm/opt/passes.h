/* The optimizer. Each pass takes a tidy graph, and leaves one to be tidied. None adds a trap, loses
 * one, or moves one past an effect or another trap. */
#ifndef WASM_OPT_PASSES_H
#define WASM_OPT_PASSES_H

#include "wasm/ir/graph.h"

void opt_fold(struct ir_graph *graph);
void opt_gvn(struct ir_graph *graph);
void opt_pre(struct ir_graph *graph);
void opt_dse(struct ir_graph *graph);
void opt_dce(struct ir_graph *graph);

/* Starts a block's nodes afresh, so that others can be put between them. Returns those it had. */
static inline ir_refs opt_take_nodes(struct ir_graph *graph, struct ir_block *block)
{
    ir_refs old = block->nodes;
    block->nodes = (ir_refs){ir_take(graph->work, old.count * sizeof(ir_ref)), 0, old.count};
    return old;
}

#endif
