/* Dead stores: one goes if its block writes the same place again before anything could see it. The
 * host sees memory after a trap, so nothing between the two may trap. If the first would, so does
 * the second; then no effect may lie between them either. */
#include "wasm/opt/memory.h"
#include "wasm/opt/passes.h"

enum { MAX_PENDING = 8 };

struct pending {
    struct opt_expression places[MAX_PENDING]; /* that are written later */
    unsigned count;
};

static void go_back_over(const struct ir_graph *graph, struct pending *pending, ir_ref ref)
{
    struct ir_node *node = ir_at(graph, ref);
    bool traps = ir_may_trap(graph, node);
    if (node->op < IR_LOAD || node->op > IR_PUT) {
        pending->count = traps ? 0 : pending->count;
        return;
    }
    struct opt_expression place = opt_expression_of(graph, node);
    bool writes = ir_traits(node) & IR_WRITES;
    unsigned kept = 0;
    for (unsigned i = 0; writes && i < pending->count; i++) {
        if (opt_is_same(&place, &pending->places[i]) &&
            IR_STEP(graph->work, "the store v%u is overwritten", ref)) {
            node->op = IR_NOP;
            return;
        }
    }
    for (unsigned i = 0; !traps && i < pending->count; i++) {
        const struct opt_expression *later = &pending->places[i];
        bool is_safe =
            later->op == IR_GET ||
            ir_is_always_inside(graph, later->in[0], later->immediate + ir_bytes_of(later->detail));
        if (writes ? is_safe : !opt_may_alias(graph, &place, later))
            pending->places[kept++] = *later;
    }
    pending->count = kept;
    if (writes && kept < MAX_PENDING)
        pending->places[pending->count++] = place;
}

void opt_dse(struct ir_graph *graph)
{
    IR_EACH (block, graph->order) {
        struct pending pending;
        pending.count = 0;
        for (uint32_t i = block->nodes.count; i-- > 0;)
            go_back_over(graph, &pending, block->nodes.items[i]);
    }
}
