/* As Pettis and Hansen do: the most frequent edges become fallthroughs, which makes chains of
 * blocks. Rare chains go last. */
#include "wasm/x64/layout.h"

#define RARE 0.02F

struct edge {
    struct ir_block *from, *to;
    uint32_t rank; /* the lower, the more frequent */
};

struct link {
    struct ir_block *next, *previous;
    struct ir_block *other_end; /* of the first and the last of a chain */
    bool is_rare, is_placed;
};

/* A stable radix sort, since qsort may allocate. */
static struct edge *sorted(struct ir_work *work, struct edge *edges, uint32_t count)
{
    enum { DIGIT_BITS = 7, DIGITS = 1 << DIGIT_BITS };
    struct edge *other = IR_ARRAY(work, struct edge, count);
    for (unsigned shift = 0; shift < 2 * DIGIT_BITS && count > 1; shift += DIGIT_BITS) {
        uint32_t starts[DIGITS + 1] = {0};
        for (uint32_t i = 0; i < count; i++)
            starts[(edges[i].rank >> shift) % DIGITS + 1]++;
        for (unsigned digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (uint32_t i = 0; i < count; i++)
            other[starts[(edges[i].rank >> shift) % DIGITS]++] = edges[i];
        struct edge *done = other;
        other = edges;
        edges = done;
    }
    return edges;
}

/* 14 bits of a positive float: its exponent, and 6 more. */
static uint32_t rank_of(float frequency)
{
    uint32_t bits;
    memcpy(&bits, &frequency, sizeof bits);
    return (INT32_MAX - bits) >> 17;
}

static void find_rare(const struct ir_graph *graph, struct link *links)
{
    IR_EACH (block, graph->order) {
        bool is_rare = block->order > 0;
        IR_EACH (from, block->predecessors) {
            bool is_unlikely = from->successors.count > 1 && block->chance < RARE &&
                               (block->loop == from->loop || block->successors.count == 0) &&
                               block->frequency < 1 - RARE;
            is_rare &= from->order >= block->order || links[from->id].is_rare || is_unlikely;
        }
        links[block->id] =
            (struct link){.other_end = block, .is_rare = is_rare && block->frequency < 1 - RARE};
    }
}

static void make_chains(const struct ir_graph *graph, struct ir_block *const *targets,
                        struct link *links)
{
    struct edge *edges = IR_ARRAY(graph->work, struct edge, 2 * graph->order.count);
    uint32_t count = 0;
    IR_EACH (from, graph->order) {
        if (targets[from->id] != from || ir_at(graph, from->end)->op == IR_SWITCH)
            continue;
        /* A jump that falls through is gone, while a branch is still there. */
        IR_EACH (to, from->successors)
            edges[count++] = (struct edge){
                from, targets[to->id],
                rank_of(from->frequency * (from->successors.count > 1 ? to->chance : 1.1F))};
    }
    edges = sorted(graph->work, edges, count);
    for (const struct edge *edge = edges; edge < edges + count; edge++) {
        struct link *from = &links[edge->from->id];
        struct link *to = &links[edge->to->id];
        if (from->next || to->previous || from->other_end == edge->to ||
            from->is_rare != to->is_rare)
            continue;
        struct ir_block *first = from->other_end;
        struct ir_block *last = to->other_end;
        from->next = edge->to;
        to->previous = edge->from;
        links[first->id].other_end = last;
        links[last->id].other_end = first;
    }
}

ir_blocks x64_lay_out(const struct ir_graph *graph, struct ir_block *const *targets)
{
    struct link *links = IR_ARRAY(graph->work, struct link, graph->blocks.count);
    ir_blocks layout = {.items = IR_ARRAY(graph->work, struct ir_block *, graph->order.count)};
    find_rare(graph, links);
    make_chains(graph, targets, links);
    for (unsigned round = 0; round < 2; round++) {
        IR_EACH (block, graph->order) {
            if (targets[block->id] != block || links[block->id].is_placed ||
                links[block->id].is_rare != round)
                continue;
            struct ir_block *each = block;
            while (links[each->id].previous)
                each = links[each->id].previous;
            for (; each; each = links[each->id].next) {
                links[each->id].is_placed = true;
                layout.items[layout.count++] = each;
            }
        }
    }
    return layout;
}
