#include "profgen/profile/tree.h"

void tree_init(struct tree *tree, struct names *names)
{
    *tree = (struct tree){.names = names, .root.function = NO_INDEX};
}

void tree_deinit(struct tree *tree)
{
    FOR_EACH (node, &tree->nodes)
        vector_deinit(&(*node)->children);
    FOR_EACH (samples, &tree->samples)
        samples_deinit(*samples);
    vector_deinit(&tree->nodes);
    vector_deinit(&tree->samples);
    vector_deinit(&tree->root.children);
    vector_deinit(&tree->by_function);
    arena_deinit(&tree->arena);
}

static size_t count_up_to(const struct node *parent, uint64_t order)
{
    size_t low = 0;
    for (size_t high = parent->children.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (parent->children.items[middle]->order <= order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct node *tree_find(struct tree *tree, struct node *parent, location call, name_id function)
{
    if (parent == &tree->root)
        return function < tree->by_function.count ? tree->by_function.items[function] : NULL;
    size_t after = count_up_to(parent, names_site_hash(tree->names, function, call));
    struct node *child = after > 0 ? parent->children.items[after - 1] : NULL;
    return child && child->function == function && child->call == call ? child : NULL;
}

void tree_adopt(struct tree *tree, struct node *parent, location call, struct node *node)
{
    node->parent = parent;
    node->call = parent == &tree->root ? 0 : call;
    node->order = names_site_hash(tree->names, node->function, node->call);
    if (parent == &tree->root) {
        EXTEND_TO(&tree->by_function, node->function);
        tree->by_function.items[node->function] = node;
        tree->has_sorted_roots = false;
    }
    size_t index =
        parent == &tree->root ? parent->children.count : count_up_to(parent, node->order);
    need(vector_reserve(&parent->children, parent->children.count + 1));
    vector_splice(&parent->children, index, 0, 1);
    parent->children.items[index] = node;
}

struct node *tree_child(struct tree *tree, struct node *parent, location call, name_id function)
{
    struct node *child = tree_find(tree, parent, call, function);
    if (!child) {
        struct node fresh = {.function = function};
        need((child = arena_copy(&tree->arena, KEY_OF(fresh))));
        PUSH(&tree->nodes, child);
        tree_adopt(tree, parent, call, child);
    }
    return child;
}

struct samples *tree_samples(struct tree *tree, struct node *node)
{
    if (!node->samples) {
        struct samples fresh = {.node = node};
        need((node->samples = arena_copy(&tree->arena, KEY_OF(fresh))));
        PUSH(&tree->samples, node->samples);
    }
    return node->samples;
}

struct node *tree_path(struct tree *tree, const id_list *sites, node_list *trail)
{
    struct node *node = &tree->root;
    location call = 0;
    for (size_t i = 0; i < sites->count; i++) {
        struct site site = tree->names->sites.items[sites->items[i]];
        if (i >= trail->count || trail->items[i]->function != site.function ||
            trail->items[i]->call != call) {
            trail->count = i;
            PUSH(trail, tree_child(tree, node, call, site.function));
        }
        node = trail->items[i];
        call = site.at;
    }
    return node;
}

void node_remove_child(struct node *parent, uint64_t order)
{
    size_t after = count_up_to(parent, order);
    if (after > 0 && parent->children.items[after - 1]->order == order)
        vector_splice(&parent->children, after - 1, 1, 0);
}

struct node *node_next_child(const struct node *parent, const struct node *previous)
{
    size_t index = previous ? count_up_to(parent, previous->order) : 0;
    return index < parent->children.count ? parent->children.items[index] : NULL;
}

static int compare_orders(const void *a, const void *b)
{
    return THREE_WAY((*(struct node *const *)a)->order, (*(struct node *const *)b)->order);
}

static void sort_roots(struct tree *tree)
{
    node_list *roots = &tree->root.children;
    if (!tree->has_sorted_roots && roots->count > 1)
        qsort((void *)roots->items, roots->count, sizeof(struct node *), compare_orders);
    tree->has_sorted_roots = true;
}

node_list tree_take_roots(struct tree *tree)
{
    sort_roots(tree);
    node_list roots = tree->root.children;
    tree->root.children = (node_list){0};
    tree->by_function.count = 0;
    return roots;
}

node_list tree_list(struct tree *tree)
{
    sort_roots(tree);
    node_list list = {0};
    const struct node *parent = &tree->root;
    for (size_t next = 0; parent; parent = next < list.count ? list.items[next++] : NULL) {
        FOR_EACH (child, &parent->children)
            PUSH(&list, *child);
    }
    return list;
}
