/* The order in which the compiler visits functions: callers before callees, and within a cycle
 * along its hottest calls. */
#ifndef PROFGEN_PREINLINE_CALL_ORDER_H
#define PROFGEN_PREINLINE_CALL_ORDER_H

#include "profgen/profile/tree.h"

/* How often a context that has samples was called. */
uint64_t call_frequency(const struct samples *caller, const struct node *callee);

/* `nodes` are all of a tree's. Calls no more frequent than `cold` do not count, unless that is 0.
 * The caller frees the list. */
id_list order_top_down(const struct names *names, const node_list *nodes, uint64_t cold,
                       bool sorts_cycles);

#endif
