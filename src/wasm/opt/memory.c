#include "wasm/opt/memory.h"

/* A search that is cut short gives a later version than it might, which is safe. */
enum { MAX_STEPS = 40 };

static unsigned chains_written(const struct ir_node *node)
{
    return node->op == IR_STORE ? 1 : node->op == IR_PUT ? 2 : ir_traits(node) & IR_WRITES ? 3 : 0;
}

/* For each loop's header, a bit for each chain that the loop writes. */
static uint8_t *find_written(const struct ir_graph *graph)
{
    uint8_t *written = IR_ARRAY(graph->work, uint8_t, graph->blocks.count);
    for (uint32_t i = graph->order.count; i-- > 0;) {
        const struct ir_block *block = graph->order.items[i];
        if (!block->loop)
            continue;
        IR_EACH (ref, block->nodes)
            written[block->loop->id] |= (uint8_t)chains_written(ir_at(graph, ref));
        if (block->outer)
            written[block->outer->id] |= written[block->id];
    }
    return written;
}

static opt_version state_at_start(const struct opt_memory *memory, const struct ir_block *block,
                                  unsigned chain)
{
    opt_version state = block->dominator ? memory->at_end[block->dominator->id][chain] : 0;
    IR_EACH (from, block->predecessors) {
        if (from->order < block->order && memory->at_end[from->id][chain] != state)
            return OPT_MERGE | block->id;
    }
    return state;
}

void opt_memory_init(struct opt_memory *memory, struct ir_graph *graph)
{
    struct ir_work *work = graph->work;
    *memory = (struct opt_memory){graph, graph->node_count,
                                  ir_allocate(work, graph->node_count * sizeof *memory->before),
                                  ir_allocate(work, graph->blocks.count * sizeof *memory->at_end),
                                  .visits = IR_ARRAY(work, uint32_t, graph->blocks.count)};
    const uint8_t *written = find_written(graph);
    IR_EACH (block, graph->order) {
        opt_version *state = memory->at_end[block->id];
        for (unsigned chain = 0; chain < OPT_CHAINS; chain++)
            state[chain] = written[block->id] >> chain & 1 ? OPT_MERGE | block->id
                                                           : state_at_start(memory, block, chain);
        IR_EACH (ref, block->nodes) {
            unsigned chains = chains_written(ir_at(graph, ref));
            for (unsigned chain = 0; chain < OPT_CHAINS; chain++) {
                memory->before[ref][chain] = state[chain];
                state[chain] = chains >> chain & 1 ? ref : state[chain];
            }
        }
    }
}

/* An address as a base and a distance. No memory is larger than 4 GB, so two accesses that do not
 * trap are apart if they are so modulo that. */
static ir_ref split_address(const struct ir_graph *graph, const struct opt_expression *access,
                            uint32_t *distance)
{
    const struct ir_node *base = ir_at(graph, access->in[0]);
    *distance = (uint32_t)access->immediate;
    if (base->op == IR_CONST) {
        *distance += (uint32_t)base->immediate;
        return 0;
    }
    if (base->op != IR_ADD || !ir_is_constant(graph, base->in[1]))
        return access->in[0];
    *distance += (uint32_t)ir_at(graph, base->in[1])->immediate;
    return ir_resolve(graph, base->in[0]);
}

bool opt_may_alias(const struct ir_graph *graph, const struct opt_expression *a,
                   const struct opt_expression *b)
{
    if (a->op == IR_GET || b->op == IR_GET) /* Each field has a word to itself. */
        return a->op == b->op && a->detail == b->detail && a->immediate == b->immediate;
    uint32_t from_a;
    uint32_t from_b;
    if (split_address(graph, a, &from_a) != split_address(graph, b, &from_b))
        return true;
    return from_b - from_a < ir_bytes_of(a->detail) || from_a - from_b < ir_bytes_of(b->detail);
}

struct search {
    struct opt_memory *memory;
    const struct opt_expression *access;
    unsigned chain, steps;
};

/* Goes back over the writes that leave the access alone, up to a merge or to `stop`. */
static opt_version skip_writes(struct search *search, opt_version state, opt_version stop)
{
    const struct ir_graph *graph = search->memory->graph;
    for (; state != stop && state != 0 && !(state & OPT_MERGE) && search->steps < MAX_STEPS;
         search->steps++) {
        const struct ir_node *node = ir_at(graph, state);
        if (node->op != IR_STORE && node->op != IR_PUT)
            break;
        struct opt_expression written = opt_expression_of(graph, node);
        if (opt_may_alias(graph, search->access, &written))
            break;
        state = search->memory->before[state][search->chain];
    }
    return state;
}

/* Whether all paths into a merge leave the access alone, from the state `start` on. */
static bool is_left_alone(struct search *search, const struct ir_block *merge, opt_version start)
{
    struct opt_memory *memory = search->memory;
    memory->visits[merge->id] = memory->visit;
    IR_EACH (from, merge->predecessors) {
        opt_version state = skip_writes(search, memory->at_end[from->id][search->chain], start);
        if (++search->steps >= MAX_STEPS)
            return false;
        if (state == start ||
            (state & OPT_MERGE && memory->visits[state ^ OPT_MERGE] == memory->visit))
            continue;
        if (!(state & OPT_MERGE) || !is_left_alone(search, opt_version_block(memory, state), start))
            return false;
    }
    return true;
}

static opt_version version_of(struct opt_memory *memory, const struct opt_expression *access,
                              const opt_version states[OPT_CHAINS])
{
    struct search search = {memory, access, .chain = access->op == IR_GET};
    if (access->op == IR_GET && access->detail == IR_FIXED)
        return 0;
    opt_version state = skip_writes(&search, states[search.chain], 0);
    while (state & OPT_MERGE) {
        const struct ir_block *merge = opt_version_block(memory, state);
        opt_version start = memory->at_end[merge->dominator->id][search.chain];
        memory->visit++;
        if (!is_left_alone(&search, merge, start))
            break;
        state = skip_writes(&search, start, 0);
    }
    return state;
}

struct opt_expression opt_versioned(struct opt_memory *memory, ir_ref ref)
{
    const struct ir_node *node = ir_at(memory->graph, ref);
    struct opt_expression expression = opt_expression_of(memory->graph, node);
    if (opt_is_access(&expression))
        expression.version = ir_traits(node) & IR_WRITES
                                 ? ref
                                 : version_of(memory, &expression, memory->before[ref]);
    return expression;
}

void opt_set_version_at_end(struct opt_memory *memory, struct opt_expression *access,
                            const struct ir_block *block)
{
    access->version = version_of(memory, access, memory->at_end[block->id]);
}

const struct ir_block *opt_version_block(const struct opt_memory *memory, opt_version version)
{
    return version & OPT_MERGE ? memory->graph->blocks.items[version ^ OPT_MERGE]
                               : ir_block_of(memory->graph, version);
}
