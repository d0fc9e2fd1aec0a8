/* The text form. A semicolon starts a comment. A constant is an i32 unless it says otherwise.
 *
 *   memory 65536
 *   b0:
 *     v2 = param.i32 [0]
 *     v3 = load.i64 s8 v2 [16]
 *     branch v2 -> b1 0.9, b2 0.1
 *   ...
 *   b3: <- b1, b2
 *     v4 = phi.i64 v3, -1:i64
 *     return v4 */
#ifndef WASM_IR_TEXT_H
#define WASM_IR_TEXT_H

#include "wasm/ir/graph.h"

void ir_print(const struct ir_graph *graph, FILE *out);

#endif
