#ifndef WASM_IR_VERIFY_H
#define WASM_IR_VERIFY_H

#include "wasm/ir/graph.h"

/* Fails the compilation unless a graph that has been tidied keeps the rules in verify.c. */
void ir_verify(const struct ir_graph *graph);

#endif
