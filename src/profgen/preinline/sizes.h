/* How many bytes of code a function took in this build, where it was inlined and where not. */
#ifndef PROFGEN_PREINLINE_SIZES_H
#define PROFGEN_PREINLINE_SIZES_H

#include "profgen/generate/generate.h"

/* A tree that runs outwards: a function, then a call that inlined it, and so on. */
struct size_node {
    uint64_t order;
    uint32_t size;        /* NO_INDEX if no code has just this chain */
    uint32_t first_child; /* by order, or 0 */
};

struct sizes {
    struct names *names;
    VECTOR(struct size_node) nodes;
    struct table children;
};

void sizes_init(struct sizes *sizes, const struct generation *generation);
void sizes_deinit(struct sizes *sizes);

/* That of the copy that shares the most of the node's context, or else that of any copy. */
uint32_t sizes_of(const struct sizes *sizes, const struct node *node);

#endif
