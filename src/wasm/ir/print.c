#include <ctype.h>
#include <inttypes.h>

#include "wasm/ir/text.h"

static void print_operand(const struct ir_graph *graph, ir_ref ref, FILE *out)
{
    const struct ir_node *node = ir_at(graph, ref);
    if (node->op == IR_INSTANCE)
        fputs("instance", out);
    else if (node->op != IR_CONST)
        fprintf(out, "v%u", ref);
    else if (ir_is_float(node->type))
        fprintf(out, "0x%" PRIx64 ":%s", node->immediate, ir_type_names[node->type]);
    else
        fprintf(out, "%" PRId64 "%s", ir_signed(node), node->type == IR_I64 ? ":i64" : "");
}

static void print_node(const struct ir_graph *graph, ir_ref ref, FILE *out)
{
    struct ir_node *node = ir_at(graph, ref);
    const struct ir_op_info *info = &ir_ops[node->op];
    if (node->type != IR_VOID)
        fprintf(out, "v%u = ", ref);
    for (const char *letter = info->name; *letter; letter++)
        fputc(tolower((unsigned char)*letter), out);
    if (node->type != IR_VOID)
        fprintf(out, ".%s", ir_type_names[node->type]);
    if (info->detail != IR_BY_NOTHING)
        fprintf(out, " %s", ir_detail_names[info->detail][node->detail]);
    struct ir_inputs inputs = ir_inputs_of(graph, node);
    for (uint32_t i = 0; i < inputs.count; i++) {
        fputs(i > 0 ? ", " : " ", out);
        print_operand(graph, inputs.items[i], out);
    }
    if (info->traits & IR_HAS_IMMEDIATE)
        fprintf(out, " [%" PRIu64 "]", node->immediate);
    for (uint32_t i = 0; node->op == IR_SWITCH && i < node->cases->count; i++)
        fprintf(out, "%s%u%s", i > 0 ? ", " : " [", node->cases->successors[i],
                i + 1 == node->cases->count ? "]" : "");
}

static void print_line(const struct ir_graph *graph, const struct ir_block *block, ir_ref ref,
                       FILE *out)
{
    const struct ir_node *node = ir_at(graph, ref);
    fputs("  ", out);
    print_node(graph, ref, out);
    for (uint32_t i = 0; ref == block->end && i < block->successors.count; i++) {
        fprintf(out, "%s b%u", i > 0 ? "," : " ->", block->successors.items[i]->id);
        if (block->successors.count > 1)
            fprintf(out, " %.3g", (double)block->successors.items[i]->chance);
    }
    if (node->source)
        fprintf(out, "  ; v%u at %u:%u", ref, node->source >> IR_POSITION_BITS,
                node->source & ((1U << IR_POSITION_BITS) - 1));
    fputc('\n', out);
}

void ir_print(const struct ir_graph *graph, FILE *out)
{
    if (graph->memory_size > 0)
        fprintf(out, "memory %" PRIu64 "\n", graph->memory_size);
    IR_EACH (block, graph->order) {
        fprintf(out, "b%u:", block->id);
        for (uint32_t i = 0; i < block->predecessors.count; i++)
            fprintf(out, "%s b%u", i > 0 ? "," : " <-", block->predecessors.items[i]->id);
        fprintf(out, "  ; runs %.3g times\n", (double)block->frequency);
        IR_EACH (phi, block->phis)
            print_line(graph, block, phi, out);
        IR_EACH (ref, block->nodes)
            print_line(graph, block, ref, out);
        print_line(graph, block, block->end, out);
    }
}
