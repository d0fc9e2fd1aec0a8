/* A profile without contexts: each function with the copies that are inlined in it. */
#include "profgen/binary/discriminators.h"
#include "profgen/common/counts.h"
#include "profgen/generate/coverage.h"
#include "profgen/generate/generate.h"

struct flat {
    struct generation *generation;
    struct tree *tree;
    node_list nodes; /* by scope, or by probe owner */
};

static struct node *node_of_scope(struct flat *flat, uint32_t number)
{
    EXTEND_TO(&flat->nodes, number);
    if (!flat->nodes.items[number]) {
        struct scope scope = flat->generation->source->scopes.items[number];
        struct node *parent =
            scope.caller == NO_INDEX ? &flat->tree->root : node_of_scope(flat, scope.caller);
        struct node *node =
            tree_child(flat->tree, parent,
                       base_location(&flat->generation->binary->code, scope.call), scope.function);
        tree_samples(flat->tree, node);
        flat->nodes.items[number] = node;
    }
    return flat->nodes.items[number];
}

static struct node *node_of_owner(struct flat *flat, uint32_t number)
{
    EXTEND_TO(&flat->nodes, number);
    if (!flat->nodes.items[number]) {
        const struct probe_owner *owner = &flat->generation->probes.owners.items[number];
        struct node *parent =
            owner->call_index == 0 ? &flat->tree->root : node_of_owner(flat, owner->caller);
        struct node *node =
            tree_child(flat->tree, parent, location_of(owner->call_index, 0), owner->function);
        tree_samples(flat->tree, node)->checksum = owner->checksum;
        flat->nodes.items[number] = node;
    }
    return flat->nodes.items[number];
}

static void add_to_totals(struct node *node, uint64_t count)
{
    for (; node->parent; node = node->parent)
        count_add(&node->samples->total, count);
}

/* A function that ran at all gets a count of 0 for what did not run in it. */
static void cover_functions(const struct generation *generation, const struct count_list *ranges,
                            struct coverage *coverage)
{
    const struct functions *functions = &generation->binary->functions;
    bool *has_run = NEW_ARRAY(bool, functions->by_name.count);
    FOR_EACH (range, ranges) {
        name_id function = functions_name_at(functions, range->from);
        if (function != NO_INDEX)
            has_run[function] = true;
    }
    FOR_EACH (part, &functions->parts) {
        if (has_run[part->function] || generation->binary->options->fills_all_functions)
            coverage_add(coverage, (struct count){part->start, part->end - 1, 0});
    }
    free(has_run);
}

/* A total counts the bytes that ran. */
static void count_lines(struct flat *flat, struct count run)
{
    const struct code *code = &flat->generation->binary->code;
    for (place at = code_round_up(code, run.from); at <= run.to; at = code_next(code, at)) {
        const struct instruction *instruction = source_at(flat->generation->source, at);
        if (!instruction)
            continue;
        struct node *node = node_of_scope(flat, instruction->scope);
        if (run.count > 0)
            add_to_totals(node, count_product(run.count, code_size(code, at)));
        generation_count_line(flat->generation, node->samples, instruction->line, run.count);
    }
}

static void count_probes(struct flat *flat, struct count run)
{
    const struct probes *probes = &flat->generation->probes;
    for (size_t i = probes_from(probes, run.from);
         i < probes->by_place.count && probes->by_place.items[i].start <= run.to; i++) {
        const struct probe *probe = &probes->by_place.items[i];
        struct node *node = node_of_owner(flat, probe->owner);
        add_to_totals(node, run.count);
        count_add(samples_line(node->samples, probe->at), run.count);
        if (location_line(probe->at) == ENTRY_PROBE)
            count_add(&node->samples->head, run.count);
    }
}

static void count_call(struct flat *flat, struct count branch)
{
    struct generation *generation = flat->generation;
    name_id callee = binary_callee_at(generation->binary, branch.to);
    if (callee == NO_INDEX)
        return;
    if (generation->profile.has_probes) {
        const struct probe *probe = probes_call_at(&generation->probes, branch.from);
        if (probe)
            samples_add_call(node_of_owner(flat, probe->owner)->samples,
                             location_of(location_line(probe->at), 0), callee, branch.count);
        return;
    }
    const struct instruction *call = source_at(generation->source, branch.from);
    if (call)
        samples_add_call(node_of_scope(flat, call->scope)->samples,
                         base_location(&generation->binary->code, call->line), callee,
                         branch.count);
    count_add(&tree_samples(flat->tree, tree_child(flat->tree, &flat->tree->root, 0, callee))->head,
              branch.count);
}

static uint64_t recompute_total(struct node *node)
{
    node->samples->total = samples_sum_of_lines(node->samples);
    FOR_EACH (child, &node->children)
        count_add(&node->samples->total, recompute_total(*child));
    return node->samples->total;
}

void generate_flat(struct generation *generation)
{
    const struct context *all = &generation->counters->contexts.items[EMPTY_CONTEXT];
    struct flat flat = {.generation = generation, .tree = &generation->profile.tree};
    struct coverage coverage = {0};
    cover_functions(generation, &all->ranges, &coverage);
    coverage_find(&coverage, &all->ranges);
    FOR_EACH (run, &coverage.runs)
        (generation->profile.has_probes ? count_probes : count_lines)(&flat, *run);
    FOR_EACH (branch, &all->branches)
        count_call(&flat, *branch);
    FOR_EACH (root, &flat.tree->root.children) {
        samples_cover_calls((*root)->samples);
        if (generation->binary->options->recomputes_totals)
            recompute_total(*root);
    }
    coverage_deinit(&coverage);
    vector_deinit(&flat.nodes);
}
