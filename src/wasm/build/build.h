/* From bytecode to SSA form, with inlining and speculation. */
#ifndef WASM_BUILD_BUILD_H
#define WASM_BUILD_BUILD_H

#include "wasm/ir/graph.h"
#include "wasm/runtime/source.h"

struct build_request {
    const struct wasm_module *module;
    uint32_t function;
    uint32_t loop; /* the position of one at which the code is entered, or 0 */
    bool may_exit;
    /* A function's counters, or NULL if it has not run. It is asked once for each. */
    const wasm_counter *(*counts)(const void *context, uint32_t function);
    const void *context;
};

/* The counters of a function, as they were when the compilation first looked. */
struct build_counts {
    uint32_t function;
    const uint32_t *counts;
};

/* It is up to date at all times, in case the compilation is abandoned. */
struct build_record {
    IR_VECTOR(struct wasm_site) sites;
    IR_VECTOR(struct build_counts) counts;
    size_t bytes; /* of the bytecode, with what was inlined */
};

/* Code for a loop has one argument, the address of the interpreter's locals. */
void build_graph(struct ir_graph *graph, const struct build_request *request,
                 struct build_record *record);

enum { BUILD_MAX_DEPTH = 10, BUILD_PATH_SIZE = BUILD_MAX_DEPTH * 16 + 1 };

/* A name for a site that does not depend on which others there are: POSITION:CALLEE/... */
void build_site_path(const struct wasm_site *sites, struct wasm_site site,
                     char path[BUILD_PATH_SIZE]);

/* By its name or its index, in a list as ir_options has them. */
bool build_is_listed(const char *list, const struct wasm_module *module, uint32_t function);

void build_print_sites(const struct wasm_module *module, const struct build_record *record,
                       FILE *out);

#endif
