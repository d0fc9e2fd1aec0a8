/* What holds between passes:
 *
 * - The entry has no predecessor. Each edge is known at both its ends, and one that goes back leads
 *   to a block that dominates its source.
 * - A block ends with one terminator, and has the successors that this needs. Where there is a
 *   choice, each successor has no other predecessor.
 * - A node is in one list, that of its block and its kind. Parameters come first in the entry.
 * - Types, details and counts of operands are those of the table in ops.h.
 * - A value is defined before each use, on every path. A phi uses one in each predecessor. */
#include "wasm/ir/verify.h"

struct verifier {
    const struct ir_graph *graph;
    uint32_t *places; /* 1 + each node's index in its block, or 0 if it is in none */
};

#define REQUIRE(condition, ...) ((condition) ? (void)0 : fw_replay_fail("verifier: " __VA_ARGS__))

static bool fits(char letter, unsigned type, unsigned result, unsigned first)
{
    switch (letter) {
    case '-':
        return type == IR_VOID;
    case 'i':
    case 'I':
        return type == (letter == 'i' ? IR_I32 : IR_I64);
    case 'n':
        return type == IR_I32 || type == IR_I64;
    case 'f':
        return ir_is_float(type);
    case '=':
    case '1':
        return type == (letter == '=' ? result : first);
    default:
        return letter == '?' || type != IR_VOID;
    }
}

static bool detail_fits(const struct ir_graph *graph, const struct ir_node *node)
{
    if (ir_ops[node->op].count == IR_ANY_COUNT)
        return true;
    unsigned first = ir_at(graph, node->in[0])->type;
    unsigned moved = node->op == IR_STORE ? ir_at(graph, node->in[1])->type : node->type;
    unsigned bytes = ir_bytes_of(node->detail);
    switch (node->op) {
    case IR_CMP:
        return (node->detail >= IR_FEQ) == ir_is_float(first);
    case IR_LOAD:
    case IR_STORE:
        return bytes == ir_size_of(moved) ? !(node->detail & 1)
                                          : bytes < ir_size_of(moved) && !ir_is_float(moved);
    case IR_SEXT:
        return bytes < ir_size_of(node->type);
    case IR_RESIZE:
        return first != node->type;
    case IR_BITCAST:
        return first != node->type && ir_size_of(first) == ir_size_of(node->type);
    default:
        return true;
    }
}

static void verify_use(const struct verifier *verifier, ir_ref user, ir_ref input,
                       const struct ir_block *block, uint32_t place)
{
    const struct ir_graph *graph = verifier->graph;
    REQUIRE(input > 0 && input < graph->node_count, "v%u has an operand that does not exist", user);
    if (ir_traits(ir_at(graph, input)) & IR_NO_BLOCK)
        return;
    REQUIRE(verifier->places[input], "v%u uses v%u, which is in no block", user, input);
    const struct ir_block *home = ir_block_of(graph, input);
    REQUIRE(home == block ? verifier->places[input] < place : ir_dominates(home, block),
            "v%u uses v%u, which does not dominate it", user, input);
}

static void verify_node(const struct verifier *verifier, const struct ir_block *block, ir_ref ref)
{
    const struct ir_graph *graph = verifier->graph;
    struct ir_node *node = ir_at(graph, ref);
    const struct ir_op_info *info = &ir_ops[node->op];
    struct ir_inputs inputs = ir_inputs_of(graph, node);
    bool is_phi = node->op == IR_PHI;
    REQUIRE(fits(info->result, node->type, 0, 0), "v%u has the wrong type", ref);
    REQUIRE(!is_phi || inputs.count == block->predecessors.count,
            "v%u needs an operand for each predecessor", ref);
    for (uint32_t i = 0; i < inputs.count; i++) {
        verify_use(verifier, ref, inputs.items[i], is_phi ? block->predecessors.items[i] : block,
                   is_phi ? UINT32_MAX : verifier->places[ref]);
        char letter = (char)(is_phi ? '=' : info->operands[info->count == IR_ANY_COUNT ? 0 : i]);
        REQUIRE(fits(letter, ir_at(graph, inputs.items[i])->type, node->type,
                     ir_at(graph, *inputs.items)->type),
                "operand %u of v%u has the wrong type", i + 1, ref);
    }
    REQUIRE(detail_fits(graph, node), "the detail of v%u does not fit its types", ref);
}

static void place(const struct verifier *verifier, const struct ir_block *block, ir_ref ref,
                  bool is_in_right_list, uint32_t *count)
{
    const struct ir_node *node = ir_at(verifier->graph, ref);
    REQUIRE(is_in_right_list && node->block == block->id && !verifier->places[ref],
            "v%u is out of place in b%u", ref, block->id);
    verifier->places[ref] = ++*count;
}

static void place_nodes(const struct verifier *verifier, const struct ir_block *block)
{
    const struct ir_graph *graph = verifier->graph;
    uint32_t count = 0;
    IR_EACH (phi, block->phis)
        place(verifier, block, phi, ir_at(graph, phi)->op == IR_PHI, &count);
    bool is_at_start = block->order == 0;
    IR_EACH (ref, block->nodes) {
        unsigned op = ir_at(graph, ref)->op;
        is_at_start &= op == IR_PARAM;
        place(verifier, block, ref, is_at_start || (op > IR_PHI && op < IR_JUMP), &count);
    }
    place(verifier, block, block->end, ir_traits(ir_at(graph, block->end)) & IR_ENDS_BLOCK, &count);
}

/* `balances` counts each block's edges as their sources know them, less those that it knows. */
static void verify_edges(const struct ir_graph *graph, const struct ir_block *block,
                         uint32_t *balances)
{
    const struct ir_node *end = ir_at(graph, block->end);
    uint32_t count = block->successors.count;
    REQUIRE(end->op == IR_SWITCH ? count > 0
                                 : count == (end->op == IR_BRANCH ? 2 : end->op == IR_JUMP),
            "b%u has the wrong number of successors", block->id);
    for (uint32_t i = 0; end->op == IR_SWITCH && i < end->cases->count; i++)
        REQUIRE(end->cases->successors[i] < count, "b%u has a case with no successor", block->id);
    IR_EACH (to, block->successors) {
        balances[to->id]++;
        REQUIRE(end->op == IR_JUMP || to->predecessors.count == 1,
                "the edge from b%u to b%u is critical", block->id, to->id);
        REQUIRE(to->order > block->order || (to->order > 0 && ir_dominates(to, block)),
                "the edge from b%u to b%u goes back, but to no loop's header", block->id, to->id);
    }
    IR_EACH (from, block->predecessors) {
        balances[block->id]--;
        REQUIRE(block->predecessors.count == 1 ? block->dominator == from
                                               : from->successors.items[0] == block,
                "b%u does not lead to b%u", from->id, block->id);
    }
}

void ir_verify(const struct ir_graph *graph)
{
    /* So that the rest of the compilation goes as it would without this. */
    graph->work->budget += graph->node_count / 2 + graph->blocks.count / 2 + 2;
    struct verifier verifier = {graph, IR_ARRAY(graph->work, uint32_t, graph->node_count)};
    uint32_t *balances = IR_ARRAY(graph->work, uint32_t, graph->blocks.count);
    IR_EACH (block, graph->order) {
        place_nodes(&verifier, block);
        verify_edges(graph, block, balances);
    }
    IR_EACH (block, graph->order) {
        REQUIRE(balances[block->id] == 0, "the edges to b%u do not add up", block->id);
        IR_EACH (phi, block->phis)
            verify_node(&verifier, block, phi);
        IR_EACH (ref, block->nodes)
            verify_node(&verifier, block, ref);
        verify_node(&verifier, block, block->end);
    }
}
