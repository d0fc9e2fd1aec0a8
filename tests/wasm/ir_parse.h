/* Reads the text that ir_print writes. */
#ifndef WASM_IR_PARSE_H
#define WASM_IR_PARSE_H

#include "wasm/ir/text.h"

/* Fills an empty graph, and verifies it. Bad text fails the compilation, with its line. An exit
 * gets no state. */
void ir_parse(struct ir_graph *graph, const char *text);

#endif
