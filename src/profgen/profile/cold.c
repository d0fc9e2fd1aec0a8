#include "profgen/profile/profile.h"

/* The node in `tree` for the last `frames` frames of another's context. */
static struct node *node_like(struct tree *tree, const struct node *other, size_t frames)
{
    bool is_outermost = frames == 1 || !other->parent->parent;
    struct node *parent = is_outermost ? &tree->root : node_like(tree, other->parent, frames - 1);
    return tree_child(tree, parent, other->call, other->function);
}

void profile_reduce_cold(struct profile *profile, const struct cold_policy *policy)
{
    struct tree *tree = &profile->tree;
    struct tree merged;
    tree_init(&merged, tree->names);
    node_list nodes = tree_list(tree);
    FOR_EACH (each, &nodes) {
        struct node *node = *each;
        if (!node->samples || node->samples->total >= policy->threshold ||
            (policy->spares_callees && node->parent != &tree->root))
            continue;
        if (policy->merges)
            samples_merge(tree_samples(&merged, node_like(&merged, node, policy->kept_frames)),
                          node->samples);
        node->samples = NULL;
    }
    FOR_EACH (each, &merged.samples) {
        struct node *node = node_like(tree, (*each)->node, policy->kept_frames);
        if (!policy->trims || node->samples || (*each)->total >= policy->threshold)
            samples_merge(tree_samples(tree, node), *each);
    }
    vector_deinit(&nodes);
    tree_deinit(&merged);
}
