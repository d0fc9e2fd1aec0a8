#include "wasm/ir/graph.h"

_Static_assert(sizeof(struct ir_node) == 32, "two nodes share a cache line");

void ir_graph_init(struct ir_graph *graph, struct ir_work *work)
{
    *graph = (struct ir_graph){work, .nodes = work->nodes};
    ir_add_node(graph, (struct ir_node){.op = IR_NOP});
    ir_add_node(graph, (struct ir_node){IR_INSTANCE, .type = IR_I64});
}

static ir_ref *constant_slot(const struct ir_graph *graph, unsigned type, uint64_t bits)
{
    for (uint64_t at = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15 >> 32;; at++) {
        ir_ref *slot = &graph->constants[at & (graph->constant_capacity - 1)];
        if (!*slot || (ir_at(graph, *slot)->immediate == bits && ir_at(graph, *slot)->type == type))
            return slot;
        ir_spend(graph->work, 1);
    }
}

static void grow_constants(struct ir_graph *graph)
{
    const ir_ref *old = graph->constants;
    uint32_t count = graph->constant_capacity;
    graph->constant_capacity = MAX(4 * count, 64);
    graph->constants = IR_ARRAY(graph->work, ir_ref, graph->constant_capacity);
    for (uint32_t i = 0; i < count; i++) {
        if (old[i])
            *constant_slot(graph, ir_at(graph, old[i])->type, ir_at(graph, old[i])->immediate) =
                old[i];
    }
}

ir_ref ir_constant(struct ir_graph *graph, unsigned type, uint64_t bits)
{
    if (graph->constant_count >= graph->constant_capacity / 2)
        grow_constants(graph);
    bits = ir_size_of(type) == 4 ? (uint32_t)bits : bits;
    ir_ref *slot = constant_slot(graph, type, bits);
    if (!*slot) {
        *slot = ir_add_node(graph, (struct ir_node){IR_CONST, (uint8_t)type, .immediate = bits});
        graph->constant_count++;
    }
    return *slot;
}

void ir_add_input(struct ir_graph *graph, ir_ref ref, ir_ref input)
{
    struct ir_node *node = ir_at(graph, ref);
    ir_refs inputs = {ir_inputs_of(graph, node).items, node->in[0], node->in[2]};
    ir_push(graph->work, &inputs, input);
    node->in[0] = inputs.count;
    node->in[1] = (uint32_t)((uint8_t *)inputs.items - graph->work->memory);
    node->in[2] = inputs.capacity;
}

struct ir_block *ir_add_block(struct ir_graph *graph)
{
    struct ir_block *block = IR_ARRAY(graph->work, struct ir_block, 1);
    block->id = graph->blocks.count;
    block->chance = 1;
    ir_push(graph->work, &graph->blocks, block);
    return block;
}

void ir_add_edge(struct ir_graph *graph, struct ir_block *from, struct ir_block *to)
{
    ir_push(graph->work, &from->successors, to);
    ir_push(graph->work, &to->predecessors, from);
    graph->is_analyzed = false;
}

ir_ref ir_only_input(const struct ir_graph *graph, ir_ref phi)
{
    ir_ref only = 0;
    IR_EACH (given, ir_inputs_of(graph, ir_at(graph, phi))) {
        ir_ref input = ir_resolve(graph, given);
        if (input != phi && input != only && only)
            return 0;
        only = input == phi ? only : input;
    }
    return only;
}

static void tidy_list(const struct ir_graph *graph, ir_refs *list)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        struct ir_node *node = ir_at(graph, list->items[i]);
        if (node->op == IR_NOP || node->op == IR_COPY)
            continue;
        ir_resolve_inputs(graph, node);
        list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

void ir_tidy(struct ir_graph *graph)
{
    if (!graph->is_analyzed)
        ir_analyze(graph);
    IR_EACH (block, graph->order) {
        tidy_list(graph, &block->phis);
        tidy_list(graph, &block->nodes);
        ir_resolve_inputs(graph, ir_at(graph, block->end));
    }
}

static uint64_t upper_bound(const struct ir_graph *graph, ir_ref ref, unsigned depth)
{
    const struct ir_node *node = ir_at(graph, ir_resolve(graph, ref));
    uint64_t all = node->type == IR_I32 ? UINT32_MAX : UINT64_MAX;
    if (node->op == IR_CONST)
        return node->immediate;
    if (node->op == IR_CMP)
        return 1;
    if (node->op == IR_LOAD)
        return node->detail & 1 ? all : UINT64_MAX >> (64 - 8 * ir_bytes_of(node->detail));
    if (depth == 0)
        return node->op == IR_ZEXT ? UINT32_MAX : all;
    if (node->op == IR_ZEXT || node->op == IR_WRAP) {
        uint64_t bound = upper_bound(graph, node->in[0], depth - 1);
        return MIN(bound, UINT32_MAX);
    }
    bool is_shift =
        (node->op == IR_SHL || node->op == IR_SHR) && ir_is_constant(graph, node->in[1]);
    if (!is_shift && node->op != IR_AND && node->op != IR_ADD)
        return all;
    uint64_t a = upper_bound(graph, node->in[0], depth - 1);
    uint64_t b = upper_bound(graph, node->in[1], depth - 1);
    unsigned count = (unsigned)(b % (8 * ir_size_of(node->type)));
    if (is_shift)
        return node->op == IR_SHR ? a >> count : a <= all >> count ? a << count : all;
    return node->op == IR_AND ? MIN(a, b) : a <= all - b ? a + b : all;
}

uint64_t ir_upper_bound(const struct ir_graph *graph, ir_ref ref)
{
    return upper_bound(graph, ref, 3);
}

bool ir_is_always_inside(const struct ir_graph *graph, ir_ref address, uint64_t end)
{
    return ir_is_constant(graph, address) &&
           ir_at(graph, address)->immediate + end <= graph->memory_size;
}

bool ir_may_trap(const struct ir_graph *graph, const struct ir_node *node)
{
    if (node->op == IR_LOAD || node->op == IR_STORE)
        return !ir_is_always_inside(graph, node->in[0],
                                    node->immediate + ir_bytes_of(node->detail));
    return ir_traits(node) & IR_MAY_TRAP;
}
