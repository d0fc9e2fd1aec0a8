/* A profile of lines, with a node for each calling context. */
#include "profgen/binary/discriminators.h"
#include "profgen/common/counts.h"
#include "profgen/generate/coverage.h"
#include "profgen/generate/generate.h"

/* Folding recursion can give one context to a copy that was inlined and to one that was called. */
struct copies {
    uint64_t inlined, called;
};

static void weigh(const struct source *source, const struct instruction *instruction,
                  uint64_t count, struct copies *copies)
{
    if (instruction)
        count_add(source->scopes.items[instruction->scope].caller == NO_INDEX ? &copies->called
                                                                              : &copies->inlined,
                  count);
}

/* A total counts the instructions that ran. */
static void count_lines(struct generation *generation, struct samples *samples, struct count run,
                        struct copies *copies)
{
    const struct code *code = &generation->binary->code;
    const struct instruction *previous = NULL;
    for (place at = code_round_up(code, run.from); at <= run.to; at = code_next(code, at)) {
        const struct instruction *instruction = source_at(generation->source, at);
        if (!instruction)
            continue;
        if (!previous || previous->line != instruction->line)
            generation_count_line(generation, samples, instruction->line, run.count);
        count_add(&samples->total, run.count);
        weigh(generation->source, instruction, run.count, copies);
        previous = instruction;
    }
}

/* llvm-profgen's unsymbolized format does not say what was inlined, and one such file gives what it
 * gives there. Several give what their captures would. */
static bool marks_inlining(const struct profgen_options *options)
{
    return options->inputs.count != 1 || options->inputs.items[0].kind != INPUT_UNSYMBOLIZED;
}

static void count_ranges(struct generation *generation, const struct context *context,
                         struct coverage *coverage, struct samples *samples)
{
    struct copies copies = {0};
    coverage_find(coverage, &context->ranges);
    FOR_EACH (run, &coverage->runs) {
        if (run->count > 0)
            count_lines(generation, samples, *run, &copies);
    }
    for (size_t i = 0; context->ranges.count == 0 && i < context->branches.count; i++)
        weigh(generation->source, source_at(generation->source, context->branches.items[i].from),
              context->branches.items[i].count, &copies);
    if (copies.inlined > copies.called && marks_inlining(generation->binary->options))
        samples->attributes |= WAS_INLINED;
}

/* As in llvm-profgen, the head count goes to a callee at the whole discriminator, while ranges go
 * to one at the base. */
static void count_call(struct generation *generation, struct node *caller, struct count branch)
{
    name_id callee = binary_callee_at(generation->binary, branch.to);
    if (callee == NO_INDEX)
        return;
    const struct instruction *call =
        caller->samples ? source_at(generation->source, branch.from) : NULL;
    if (call)
        samples_add_call(caller->samples, base_location(&generation->binary->code, call->line),
                         callee, branch.count);
    struct tree *tree = &generation->profile.tree;
    count_add(&tree_samples(tree, tree_child(tree, caller, call ? call->line : 0, callee))->head,
              branch.count);
}

/* No branch enters an inlined function, so its caller gets a call as frequent as its first line. */
static void infer_calls(struct tree *tree, struct node *node)
{
    FOR_EACH (child, &node->children)
        infer_calls(tree, *child);
    if (!node->samples || node->samples->head > 0 || node->parent == &tree->root)
        return;
    uint64_t count = samples_entry_estimate(node->samples) ?: node->samples->lines.count == 0;
    struct samples *caller = tree_samples(tree, node->parent);
    samples_add_call(caller, node->call, node->function, count);
    count_add(samples_line(caller, node->call), count);
    count_add(&caller->total, count);
}

void generate_line_contexts(struct generation *generation)
{
    const struct counters *counters = generation->counters;
    struct tree *tree = &generation->profile.tree;
    struct coverage coverage = {0};
    node_list trail = {0};
    for (uint32_t i = 0; i < counters->contexts.count; i++) {
        const struct context *context = &counters->contexts.items[i];
        id_list sites = counters_frames(counters, i);
        struct node *node = tree_path(tree, &sites, &trail);
        if (i != EMPTY_CONTEXT)
            count_ranges(generation, context, &coverage, tree_samples(tree, node));
        FOR_EACH (branch, &context->branches)
            count_call(generation, node, *branch);
    }
    coverage_deinit(&coverage);
    vector_deinit(&trail);
    infer_calls(tree, &tree->root);
    FOR_EACH (samples, &tree->samples) {
        if (generation->binary->options->recomputes_totals)
            (*samples)->total = samples_sum_of_lines(*samples);
        samples_cover_calls(*samples);
    }
}
