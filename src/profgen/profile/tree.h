/* A profile is a tree of functions. A child is a callee, and stands for a context of its own or
 * for an inlined copy.
 *
 * Children are in the order of LLVM's hash of name and location. The pre-inliner's choices and the
 * attributes of merged contexts depend on that order. */
#ifndef PROFGEN_PROFILE_TREE_H
#define PROFGEN_PROFILE_TREE_H

#include "profgen/profile/samples.h"

typedef VECTOR(struct node *) node_list;

struct node {
    uint64_t order;
    location call; /* in the parent; 0 under the root */
    name_id function;
    struct node *parent;
    struct samples *samples; /* NULL if it is only on the way to others */
    node_list children;
};

/* It must not move. Nodes and samples last as long as the tree that made them. */
struct tree {
    struct names *names;
    struct node root;
    node_list by_function; /* the root's children, which are too many to be kept sorted */
    bool has_sorted_roots;

    struct arena arena;
    node_list nodes;
    VECTOR(struct samples *) samples;
};

void tree_init(struct tree *tree, struct names *names);
void tree_deinit(struct tree *tree);

/* NULL if there is none. */
struct node *tree_find(struct tree *tree, struct node *parent, location call, name_id function);

/* Each adds what is absent. */
struct node *tree_child(struct tree *tree, struct node *parent, location call, name_id function);
struct samples *tree_samples(struct tree *tree, struct node *node);

/* `sites` are from the outermost; the last one's location does not count. `trail` keeps the nodes
 * on the way, since the next path shares many. */
struct node *tree_path(struct tree *tree, const id_list *sites, node_list *trail);

/* Makes the node a child of `parent`, which has none like it. Its old parent still lists it. */
void tree_adopt(struct tree *tree, struct node *parent, location call, struct node *node);

/* Removes the child that has this order, if there is one. Not for the root. */
void node_remove_child(struct node *parent, uint64_t order);

/* The first child with a higher order than `previous`, which is NULL at the start. Children may be
 * added between calls. Not for the root. */
struct node *node_next_child(const struct node *parent, const struct node *previous);

/* Drops all nodes from the root, and gives the caller the list of its children, in order. */
node_list tree_take_roots(struct tree *tree);

/* All nodes but the root, level by level, as a list for the caller to free. */
node_list tree_list(struct tree *tree);

#endif
