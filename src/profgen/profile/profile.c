#include "profgen/profile/profile.h"

static int compare_sites(const void *left, const void *right, void *names)
{
    const struct node *a = *(struct node *const *)left;
    const struct node *b = *(struct node *const *)right;
    return THREE_WAY(a->call, b->call) ?: names_compare(names, a->function, b->function);
}

static void finish_children(struct profile *profile, struct node *node, node_list *listed)
{
    if (node->children.count > 1)
        qsort_r((void *)node->children.items, node->children.count, sizeof(struct node *),
                compare_sites, profile->tree.names);
    FOR_EACH (child, &node->children) {
        if ((*child)->samples && (profile->has_contexts || !node->parent))
            PUSH(listed, *child);
        finish_children(profile, *child, listed);
    }
}

node_list profile_finish(struct profile *profile)
{
    node_list listed = {0};
    finish_children(profile, &profile->tree.root, &listed);
    return listed;
}

void profile_drop_ambiguous(struct profile *profile)
{
    FOR_EACH (node, &profile->tree.nodes) {
        struct bytes name = profile->tree.names->texts.keys.items[(*node)->function];
        if (bytes_start_with(name, "__cxx_global_var_init") || bytes_start_with(name, "__tls_init"))
            (*node)->samples = NULL;
    }
}
