#ifndef WASM_X64_LAYOUT_H
#define WASM_X64_LAYOUT_H

#include "wasm/ir/graph.h"

/* The order of the blocks in the code, the entry first. `targets` has, by id, the block that a jump
 * to each really goes to. Those that stand for another are left out. */
ir_blocks x64_lay_out(const struct ir_graph *graph, struct ir_block *const *targets);

#endif
