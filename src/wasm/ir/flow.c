/* The order, the dominators, the loops and the frequencies of the blocks. Control flow is
 * reducible, so an edge that goes back in reverse postorder leads to a loop's header. */
#include "wasm/ir/graph.h"

#define UNREACHED UINT32_MAX
#define MAX_REPETITION 0.9999F
#define MAX_FREQUENCY 1e20F

struct facts {
    uint32_t next_successor;
    uint32_t depth;
    struct ir_block *leap;      /* an ancestor among the dominators, by skew binary numbers */
    struct ir_block *enclosure; /* a header of some loop that has been found around it */
    ir_blocks body;             /* of a header */
    uint32_t levels;            /* of loops inside it */
    float repetitions;
};

struct flow {
    struct ir_graph *graph;
    struct facts *facts; /* by id */
    ir_blocks blocks;    /* in reverse postorder, which `order` is at first */
};

/* The likelier successor of a branch is visited last, so that it comes first. */
static struct ir_block *successor_to_visit(const struct ir_block *block, uint32_t index)
{
    struct ir_block *const *all = block->successors.items;
    bool is_reversed = block->successors.count != 2 || all[0]->chance >= all[1]->chance;
    return all[is_reversed ? block->successors.count - 1 - index : index];
}

static void find_reachable(struct flow *flow)
{
    struct ir_graph *graph = flow->graph;
    uint32_t count = graph->blocks.count;
    /* The stack grows from the start, and the finished blocks from the end. */
    struct ir_block **both = IR_ARRAY(graph->work, struct ir_block *, count);
    IR_EACH (block, graph->blocks)
        block->order = UNREACHED;
    both[0] = graph->blocks.items[0];
    both[0]->order = 0;
    uint32_t first = count;
    for (uint32_t height = 1; height > 0;) {
        struct ir_block *block = both[height - 1];
        uint32_t index = flow->facts[block->id].next_successor++;
        if (index == block->successors.count) {
            height--;
            both[--first] = block;
        } else if ((block = successor_to_visit(block, index))->order == UNREACHED) {
            block->order = 0;
            both[height++] = block;
        }
    }
    flow->blocks = (ir_blocks){both + first, count - first, count - first};
}

static void drop_unreached_predecessors(const struct ir_graph *graph, struct ir_block *block)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < block->predecessors.count; i++) {
        if (block->predecessors.items[i]->order == UNREACHED)
            continue;
        for (uint32_t j = 0; kept < i && j < block->phis.count; j++) {
            struct ir_node *phi = ir_at(graph, block->phis.items[j]);
            if (phi->op == IR_PHI)
                ir_inputs_of(graph, phi).items[kept] = ir_inputs_of(graph, phi).items[i];
        }
        block->predecessors.items[kept++] = block->predecessors.items[i];
    }
    if (kept == block->predecessors.count)
        return;
    block->predecessors.count = kept;
    IR_EACH (phi, block->phis) {
        if (ir_at(graph, phi)->op == IR_PHI)
            ir_at(graph, phi)->in[0] = kept;
    }
}

/* Takes in the blocks that follow only it. Afterwards some may name one of those as their
 * predecessor: its `dominator` says where it went. */
static void absorb_followers(struct ir_graph *graph, struct ir_block *block)
{
    while (ir_at(graph, block->end)->op == IR_JUMP &&
           block->successors.items[0]->predecessors.count == 1) {
        struct ir_block *next = block->successors.items[0];
        IR_EACH (phi, next->phis) {
            if (ir_at(graph, phi)->op == IR_PHI)
                ir_replace(graph, phi, *ir_inputs_of(graph, ir_at(graph, phi)).items);
        }
        IR_EACH (ref, next->nodes)
            ir_at(graph, ref)->block = block->id;
        if (block->nodes.count == 0) {
            block->nodes = next->nodes;
        } else {
            IR_EACH (ref, next->nodes)
                ir_push(graph->work, &block->nodes, ref);
        }
        block->end = next->end;
        block->successors = next->successors;
        ir_at(graph, block->end)->block = block->id;
        next->order = UNREACHED;
        next->dominator = block;
    }
}

static void simplify(struct flow *flow)
{
    IR_EACH (block, flow->blocks)
        drop_unreached_predecessors(flow->graph, block);
    uint32_t kept = 0;
    IR_EACH (block, flow->blocks) {
        if (block->order == UNREACHED)
            continue;
        absorb_followers(flow->graph, block);
        flow->blocks.items[block->order = kept++] = block;
    }
    flow->blocks.count = kept;
    IR_EACH (block, flow->blocks) {
        for (uint32_t i = 0; i < block->predecessors.count; i++) {
            struct ir_block **from = &block->predecessors.items[i];
            *from = (*from)->order == UNREACHED ? (*from)->dominator : *from;
        }
    }
}

static struct ir_block *common_dominator(const struct facts *facts, struct ir_block *a,
                                         struct ir_block *b)
{
    while (a != b) {
        uint32_t depth = facts[b->id].depth;
        if (facts[a->id].depth < depth) {
            struct ir_block *deeper = b;
            b = a;
            a = deeper;
        } else if (facts[a->id].depth > depth) {
            a = facts[facts[a->id].leap->id].depth >= depth ? facts[a->id].leap : a->dominator;
        } else {
            bool leaps = facts[a->id].leap != facts[b->id].leap;
            a = leaps ? facts[a->id].leap : a->dominator;
            b = leaps ? facts[b->id].leap : b->dominator;
        }
    }
    return a;
}

static void find_dominators(const struct flow *flow)
{
    struct facts *facts = flow->facts;
    IR_EACH (block, flow->blocks) {
        struct ir_block *found = NULL;
        IR_EACH (from, block->predecessors) {
            if (from->order < block->order)
                found = found ? common_dominator(facts, found, from) : from;
        }
        block->dominator = found;
        block->loop = block->outer = NULL;
        facts[block->id].leap = block;
        if (!found)
            continue;
        const struct facts *parent = &facts[found->id];
        const struct facts *leap = &facts[parent->leap->id];
        bool is_pair = parent->depth - leap->depth == leap->depth - facts[leap->leap->id].depth;
        facts[block->id].depth = parent->depth + 1;
        facts[block->id].leap = is_pair ? leap->leap : found;
    }
}

/* Numbers the tree of dominators in preorder. Siblings stay in reverse postorder. */
static void put_in_order(const struct flow *flow)
{
    uint32_t count = flow->blocks.count;
    struct ir_block **order = IR_ARRAY(flow->graph->work, struct ir_block *, count);
    uint32_t *sizes = IR_ARRAY(flow->graph->work, uint32_t, flow->graph->blocks.count);
    for (uint32_t i = count; i-- > 0;) {
        const struct ir_block *block = flow->blocks.items[i];
        sizes[block->id]++;
        if (block->dominator)
            sizes[block->dominator->id] += sizes[block->id];
    }
    IR_EACH (block, flow->blocks) {
        block->last = block->order = block->dominator ? block->dominator->last + 1 : 0;
        if (block->dominator)
            block->dominator->last += sizes[block->id];
        order[block->order] = block;
    }
    flow->graph->order = (ir_blocks){order, count, count};
}

static struct ir_block *outermost(struct facts *facts, struct ir_block *block)
{
    struct ir_block *found = block;
    while (facts[found->id].enclosure)
        found = facts[found->id].enclosure;
    for (struct ir_block *next; block != found; block = next) {
        next = facts[block->id].enclosure;
        facts[block->id].enclosure = found;
    }
    return found;
}

/* The loops inside it have been found. */
static void find_loop(const struct flow *flow, struct ir_block *header, ir_blocks *waiting)
{
    IR_EACH (from, header->predecessors) {
        if (!ir_dominates(header, from))
            continue;
        header->loop = header;
        ir_push(flow->graph->work, waiting, from);
    }
    while (waiting->count > 0) {
        struct ir_block *block = outermost(flow->facts, waiting->items[--waiting->count]);
        if (block == header)
            continue;
        flow->facts[block->id].enclosure = header;
        *(block->loop ? &block->outer : &block->loop) = header;
        IR_EACH (from, block->predecessors)
            ir_push(flow->graph->work, waiting, from);
    }
}

static float flow_into(const struct ir_block *block, bool is_back)
{
    float sum = 0;
    IR_EACH (from, block->predecessors) {
        if ((from->order >= block->order) == is_back)
            sum += from->frequency * (from->successors.count > 1 ? block->chance : 1);
    }
    return sum;
}

/* As if the first block ran once. */
static void spread(const struct flow *flow, ir_blocks blocks)
{
    blocks.items[0]->frequency = 1;
    for (uint32_t i = 1; i < blocks.count; i++) {
        struct ir_block *block = blocks.items[i];
        float frequency = flow_into(block, false);
        frequency *= block->loop == block ? flow->facts[block->id].repetitions : 1;
        block->frequency = MIN(MAX(frequency, 1 / MAX_FREQUENCY), MAX_FREQUENCY);
    }
}

/* From the chances, inner loops first, as Wu and Larus do. */
static void find_frequencies(const struct flow *flow)
{
    ir_blocks order = flow->graph->order;
    for (uint32_t i = order.count; i-- > 0;) {
        struct facts *facts = &flow->facts[order.items[i]->id];
        facts->repetitions = 1;
        if (order.items[i]->outer) {
            uint32_t *levels = &flow->facts[order.items[i]->outer->id].levels;
            *levels = MAX(*levels, facts->levels + 1);
        }
    }
    IR_EACH (block, order) {
        for (struct ir_block *loop = block->loop;
             loop && flow->facts[loop->id].levels < IR_WEIGHED_LOOPS; loop = loop->outer)
            ir_push(flow->graph->work, &flow->facts[loop->id].body, block);
    }
    for (uint32_t i = order.count; i-- > 0;) {
        struct facts *facts = &flow->facts[order.items[i]->id];
        if (facts->body.count == 0)
            continue;
        spread(flow, facts->body);
        float back = flow_into(order.items[i], true);
        facts->repetitions = 1 / (1 - MIN(back, MAX_REPETITION));
    }
    spread(flow, order);
}

void ir_analyze(struct ir_graph *graph)
{
    struct flow flow = {graph, .facts = IR_ARRAY(graph->work, struct facts, graph->blocks.count)};
    find_reachable(&flow);
    simplify(&flow);
    find_dominators(&flow);
    put_in_order(&flow);
    ir_blocks waiting = {0};
    for (uint32_t i = graph->order.count; i-- > 0;)
        find_loop(&flow, graph->order.items[i], &waiting);
    find_frequencies(&flow);
    graph->is_analyzed = true;
}
