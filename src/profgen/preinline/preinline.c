#include "profgen/preinline/preinline.h"

#include "profgen/common/counts.h"
#include "profgen/preinline/call_order.h"
#include "profgen/preinline/candidates.h"
#include "profgen/preinline/sizes.h"

typedef VECTOR(struct samples *) samples_list;

struct preinliner {
    const struct preinliner_options *options;
    struct tree *tree;
    struct sizes sizes;
    uint64_t cold, hottest;
    bool folds_recursion;
    samples_list *contexts; /* by function, from the shallowest */
    candidate_heap candidates;
};

static void merge_samples(struct node *to, struct samples *from)
{
    if (!to->samples) {
        to->samples = from;
        from->node = to;
    } else if (to->samples != from) {
        samples_merge(to->samples, from);
        to->samples->attributes |= from->attributes & SHOULD_BE_INLINED;
        from->is_merged = true;
    }
}

/* Moves a subtree under `parent`, or merges it into its like there. With recursion the two may
 * overlap, so `from` may gain children on the way. */
static void merge_subtree(struct tree *tree, struct node *from, struct node *parent)
{
    struct node *to = tree_find(tree, parent, from->call, from->function);
    if (!to)
        tree_adopt(tree, parent, from->call, from);
    if (!to || to == from)
        return;
    if (from->samples)
        merge_samples(to, from->samples);
    for (struct node *child = NULL; (child = node_next_child(from, child));)
        merge_subtree(tree, child, to);
    from->children.count = 0;
}

/* A recursive context that stays in the tree while it merges is merged into, and loses what it
 * gets. If recursion is folded, that is a few head counts, and we keep to llvm-profgen. If not, it
 * is whole contexts, and llvm-profgen crashes. */
static void promote(struct preinliner *preinliner, struct node *node)
{
    struct tree *tree = preinliner->tree;
    bool leaves_first =
        !preinliner->folds_recursion || !tree_find(tree, &tree->root, 0, node->function);
    if (leaves_first)
        node_remove_child(node->parent, node->order);
    merge_subtree(tree, node, &tree->root);
    if (!leaves_first)
        node_remove_child(node->parent, node->order);
}

/* Merges the function's contexts that nobody has inlined into its own profile, if it has any. */
static struct samples *gather(struct preinliner *preinliner, name_id function)
{
    struct tree *tree = preinliner->tree;
    FOR_EACH (each, &preinliner->contexts[function]) {
        if (!(*each)->is_inlined && !(*each)->is_merged && (*each)->node->parent != &tree->root)
            promote(preinliner, (*each)->node);
    }
    struct node *own = tree_find(tree, &tree->root, 0, function);
    return own ? own->samples : NULL;
}

static uint32_t size_of(const struct preinliner *preinliner, const struct node *node)
{
    return preinliner->options->uses_code_size ? sizes_of(&preinliner->sizes, node)
                                               : (uint32_t)node->samples->lines.count;
}

static void add_candidates(struct preinliner *preinliner, const struct samples *caller)
{
    FOR_EACH (each, &caller->node->children) {
        const struct node *callee = *each;
        if (callee->samples)
            candidates_push(
                &preinliner->candidates,
                (struct candidate){callee->samples, call_frequency(caller, callee),
                                   names_guid(preinliner->tree->names, callee->function),
                                   size_of(preinliner, callee)});
    }
}

/* The allowed size grows with the frequency, and far more if the last build inlined the call. */
static bool should_inline(const struct preinliner *preinliner, const struct candidate *candidate)
{
    const struct preinliner_options *options = preinliner->options;
    bool was_inlined = candidate->callee->attributes & WAS_INLINED;
    if (options->replays)
        return was_inlined;
    if (candidate->frequency <= preinliner->cold)
        return candidate->size < options->cold_threshold;
    double heat = 1;
    if (candidate->frequency < preinliner->hottest)
        heat = ((double)candidate->frequency - (double)preinliner->cold) /
               ((double)preinliner->hottest - (double)preinliner->cold);
    uint64_t allowed = (uint64_t)((double)options->hot_threshold * heat * 100 +
                                  (double)options->cold_threshold + 1);
    return candidate->size <
           count_product(allowed, was_inlined ? (uint64_t)options->inlined_multiplier : 1);
}

static void inline_into(struct preinliner *preinliner, const struct samples *function)
{
    const struct preinliner_options *options = preinliner->options;
    int64_t size = size_of(preinliner, function->node);
    int64_t limit = MIN(size * options->growth_limit, options->max_size_limit);
    limit = MAX(limit, options->min_size_limit);
    preinliner->candidates.count = 0;
    add_candidates(preinliner, function);
    while (preinliner->candidates.count > 0 && size < limit) {
        struct candidate candidate = candidates_pop(&preinliner->candidates);
        if (!should_inline(preinliner, &candidate))
            continue;
        candidate.callee->is_inlined = true;
        candidate.callee->attributes |= SHOULD_BE_INLINED;
        size += candidate.size;
        add_candidates(preinliner, candidate.callee);
    }
}

static void drop_leftovers(struct tree *tree)
{
    node_list nodes = tree_list(tree);
    FOR_EACH (node, &nodes) {
        if ((*node)->samples && (*node)->parent != &tree->root && !(*node)->samples->is_inlined)
            (*node)->samples = NULL;
    }
    vector_deinit(&nodes);
}

void preinline(struct generation *generation, uint64_t cold, uint64_t hottest)
{
    struct tree *tree = &generation->profile.tree;
    struct preinliner preinliner = {.options = &generation->binary->options->preinliner,
                                    .tree = tree,
                                    .cold = cold,
                                    .hottest = hottest};
    preinliner.folds_recursion = generation->binary->options->max_recursion_period == NOT_SET;
    if (preinliner.options->uses_code_size)
        sizes_init(&preinliner.sizes, generation);
    preinliner.contexts = NEW_ARRAY(samples_list, tree->names->texts.keys.count);
    node_list nodes = tree_list(tree);
    FOR_EACH (node, &nodes) {
        if ((*node)->samples)
            PUSH(&preinliner.contexts[(*node)->function], (*node)->samples);
    }
    id_list order = order_top_down(tree->names, &nodes, cold, preinliner.options->sorts_cycles);
    FOR_EACH (function, &order) {
        const struct samples *own = gather(&preinliner, *function);
        if (own)
            inline_into(&preinliner, own);
        vector_deinit(&preinliner.contexts[*function]);
    }
    drop_leftovers(tree);
    generation->profile.is_preinlined = true;
    vector_deinit(&order);
    vector_deinit(&nodes);
    free(preinliner.contexts);
    vector_deinit(&preinliner.candidates);
    sizes_deinit(&preinliner.sizes);
}
