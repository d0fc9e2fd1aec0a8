/* Which write a read may see. Each write knows the state before it, and a block that joins states
 * has one of its own, as in memory SSA. The guest's memory and the engine's fields are apart, so
 * each has its chain. */
#ifndef WASM_OPT_MEMORY_H
#define WASM_OPT_MEMORY_H

#include "wasm/opt/expression.h"

enum { OPT_CHAINS = 2 };
#define OPT_MERGE 0x80000000U /* with a block's id */

struct opt_memory {
    struct ir_graph *graph;
    uint32_t node_count;               /* that it knows */
    opt_version (*before)[OPT_CHAINS]; /* by node */
    opt_version (*at_end)[OPT_CHAINS]; /* by block */
    uint32_t *visits, visit;
};

/* It stays right while writes are neither added nor removed. */
void opt_memory_init(struct opt_memory *memory, struct ir_graph *graph);

/* Whether two accesses may share a byte, by their bases, offsets and widths. */
bool opt_may_alias(const struct ir_graph *graph, const struct opt_expression *a,
                   const struct opt_expression *b);

/* The node's expression, with the version that it reads or writes. */
struct opt_expression opt_versioned(struct opt_memory *memory, ir_ref ref);

/* Gives an access the version that it would read at the end of a block. */
void opt_set_version_at_end(struct opt_memory *memory, struct opt_expression *access,
                            const struct ir_block *block);

/* The block in which a version comes to be. */
const struct ir_block *opt_version_block(const struct opt_memory *memory, opt_version version);

#endif
