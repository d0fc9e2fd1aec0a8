/* The local rules of folding: what one node can be, given the nodes of its operands. */
#ifndef WASM_OPT_RULES_H
#define WASM_OPT_RULES_H

#include "wasm/ir/graph.h"

/* A better node, which may be a COPY; or one whose op is NOP. It may append pure nodes to the
 * node's block, for the result to use. The operands are resolved. */
struct ir_node opt_rewrite(struct ir_graph *graph, const struct ir_node *node);

#endif
