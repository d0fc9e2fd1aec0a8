#include "wasm/opt/expression.h"

enum { MAX_PROBES = 24 };

struct opt_entry {
    struct opt_expression expression;
    ir_ref ref;
    uint32_t next; /* 1 + its index, or 0 */
};

void opt_table_init(struct opt_table *table, struct ir_graph *graph)
{
    uint32_t size = 2U << (31 - __builtin_clz(graph->node_count));
    *table = (struct opt_table){graph, IR_ARRAY(graph->work, uint32_t, size), .mask = size - 1};
    table->entries.items = ir_take(graph->work, graph->node_count * sizeof(struct opt_entry));
    table->entries.capacity = graph->node_count;
}

static uint32_t *bucket_of(const struct opt_table *table, const struct opt_expression *expression)
{
    uint64_t words[sizeof *expression / sizeof(uint64_t)];
    memcpy(words, expression, sizeof words);
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = ((hash << 23 | hash >> 41) ^ words[i]) * 0x9e3779b97f4a7c15;
    return &table->buckets[hash >> 39 & table->mask];
}

void opt_table_add(struct opt_table *table, const struct opt_expression *expression, ir_ref ref)
{
    uint32_t *bucket = bucket_of(table, expression);
    ir_push(table->graph->work, &table->entries, (struct opt_entry){*expression, ref, *bucket});
    *bucket = table->entries.count;
}

ir_ref opt_table_find(const struct opt_table *table, const struct opt_expression *expression,
                      const struct ir_block *block)
{
    uint32_t next = *bucket_of(table, expression);
    for (unsigned probes = 0; next != 0 && probes < MAX_PROBES; probes++) {
        const struct opt_entry *entry = &table->entries.items[next - 1];
        if (opt_is_same(&entry->expression, expression) &&
            (!block || ir_dominates(ir_block_of(table->graph, entry->ref), block)))
            return entry->ref;
        next = entry->next;
    }
    return 0;
}

ir_ref opt_value_from(struct ir_graph *graph, struct ir_block *block, ir_ref found,
                      const struct ir_node *wanted)
{
    const struct ir_node *node = ir_at(graph, found);
    ir_ref value = ir_resolve(graph, ir_traits(node) & IR_WRITES ? node->in[1] : found);
    uint8_t type = ir_at(graph, value)->type;
    unsigned bytes = ir_bytes_of(wanted->detail);
    if (wanted->op != IR_LOAD ||
        (type == wanted->type && node->op != IR_STORE && node->detail == wanted->detail))
        return value;
    struct ir_node step = {.source = wanted->source};
#define CONVERT(new_op, new_type, new_detail, ...)                                                 \
    (step.op = (new_op), step.type = type = (new_type), step.detail = (new_detail),                \
     step.in[0] = value, step.in[1] = (__VA_ARGS__), value = ir_append(graph, block, step))
    if (ir_is_float(type) && type != wanted->type)
        CONVERT(IR_BITCAST, type == IR_F32 ? IR_I32 : IR_I64, 0, 0);
    if (ir_size_of(type) != ir_size_of(wanted->type))
        CONVERT(type == IR_I64 ? IR_WRAP : IR_ZEXT, type == IR_I64 ? IR_I32 : IR_I64, 0, 0);
    if (type != wanted->type)
        CONVERT(IR_BITCAST, wanted->type, 0, 0);
    else if (wanted->detail & 1)
        CONVERT(IR_SEXT, type, wanted->detail, 0);
    else if (bytes < ir_size_of(type))
        CONVERT(IR_AND, type, 0, ir_constant(graph, type, (1ULL << 8 * bytes) - 1));
    return value;
}
