#include "profgen/common/counts.h"
#include "profgen/profile/profile.h"

/* The first to arrive brings the attributes. Unless `from` is to stay, its samples may move. */
static void absorb(struct tree *tree, struct node *to, struct node *from, bool from_stays)
{
    if (!to->samples && !from_stays) {
        to->samples = from->samples;
    } else {
        if (!to->samples)
            tree_samples(tree, to)->attributes = from->samples->attributes;
        if (!samples_merge(to->samples, from->samples))
            return;
    }
    FOR_EACH (child, &from->children) {
        if ((*child)->samples)
            absorb(tree, tree_child(tree, to, (*child)->call, (*child)->function), *child,
                   from_stays);
    }
}

static void nest(struct tree *tree, struct node *node, struct samples *caller, bool duplicates)
{
    FOR_EACH (child, &node->children)
        nest(tree, *child, node->samples, duplicates);
    if (!node->samples)
        return;
    if (caller) {
        count_add(&caller->total, node->samples->total);
        samples_remove_call(caller, node->call, node->function);
    }
    if (!caller || duplicates)
        absorb(tree, tree_child(tree, &tree->root, 0, node->function), node, caller != NULL);
    if (caller && duplicates)
        node->samples->attributes |= DUPLICATED_INTO_BASE;
}

void profile_nest(struct profile *profile, bool duplicates)
{
    node_list roots = tree_take_roots(&profile->tree);
    FOR_EACH (root, &roots)
        nest(&profile->tree, *root, NULL, duplicates);
    vector_deinit(&roots);
    profile->has_contexts = false;
}
