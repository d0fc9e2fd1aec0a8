/* Applies the rules of rules.c, and removes the phis, checks and branches that have one outcome. */
#include "wasm/opt/passes.h"
#include "wasm/opt/rules.h"

enum { MAX_ROUNDS = 3 };

static bool fold_phis(struct ir_graph *graph, const struct ir_block *block)
{
    bool has_changed = false;
    IR_EACH (phi, block->phis) {
        ir_ref only = ir_at(graph, phi)->op == IR_PHI ? ir_only_input(graph, phi) : 0;
        if (only && IR_STEP(graph->work, "the phi v%u has one value", phi)) {
            ir_replace(graph, phi, only);
            has_changed = true;
        }
    }
    return has_changed;
}

static void fold_node(struct ir_graph *graph, ir_ref ref)
{
    struct ir_node *node = ir_at(graph, ref);
    for (ir_resolve_inputs(graph, node); node->op != IR_COPY; ir_resolve_inputs(graph, node)) {
        struct ir_node better = opt_rewrite(graph, node);
        if (better.op == IR_NOP || !IR_STEP(graph->work, "v%u, %s, becomes %s", ref,
                                            ir_ops[node->op].name, ir_ops[better.op].name))
            break;
        better.block = node->block;
        better.source = node->source;
        *node = better;
    }
    if (node->op == IR_CHECK && ir_is_constant(graph, node->in[0]) &&
        ir_at(graph, node->in[0])->immediate == 0 &&
        IR_STEP(graph->work, "the check v%u never fails", ref))
        node->op = IR_NOP;
}

static void fold_end(struct ir_graph *graph, struct ir_block *block)
{
    struct ir_node *end = ir_at(graph, block->end);
    ir_resolve_inputs(graph, end);
    if ((end->op != IR_BRANCH && end->op != IR_SWITCH) || !ir_is_constant(graph, end->in[0]))
        return;
    uint64_t value = ir_at(graph, end->in[0])->immediate;
    /* A switch past its cases cannot be reached. */
    if ((end->op == IR_SWITCH && value >= end->cases->count) ||
        !IR_STEP(graph->work, "b%u always goes one way", block->id))
        return;
    block->successors.items[0] =
        block->successors.items[end->op == IR_SWITCH ? end->cases->successors[value] : value == 0];
    block->successors.count = 1;
    end->op = IR_JUMP;
    end->in[0] = 0;
    graph->is_analyzed = false;
}

static void fold_once(struct ir_graph *graph)
{
    /* An inner loop's phi may be all that keeps an outer one. */
    bool has_changed = true;
    for (unsigned round = 0; has_changed && round < MAX_ROUNDS; round++) {
        has_changed = false;
        for (uint32_t i = graph->order.count; i-- > 0;)
            has_changed |= fold_phis(graph, graph->order.items[i]);
    }
    IR_EACH (block, graph->order) {
        fold_phis(graph, block);
        ir_refs nodes = opt_take_nodes(graph, block);
        IR_EACH (ref, nodes) {
            fold_node(graph, ref);
            ir_push(graph->work, &block->nodes, ref);
        }
        fold_end(graph, block);
    }
}

void opt_fold(struct ir_graph *graph)
{
    fold_once(graph);
    if (graph->is_analyzed)
        return;
    ir_tidy(graph);
    fold_once(graph);
}
