/* A sample profile, and the steps that make it. */
#ifndef PROFGEN_PROFILE_PROFILE_H
#define PROFGEN_PROFILE_PROFILE_H

#include "profgen/profile/tree.h"

struct profile {
    struct tree tree;
    bool has_contexts; /* each node is a profile of its own; otherwise children are inlined */
    bool has_probes, has_fs_discriminators, is_preinlined;
};

/* The profiles that a file lists, ordered by their contexts, as a list for the caller to free.
 * It reorders the children by location and name, after which the tree can only be read. */
node_list profile_finish(struct profile *profile);

/* Whether the child's counts belong to its parent's profile. */
static inline bool profile_is_inlined(const struct profile *profile, const struct node *child)
{
    return !profile->has_contexts && child->samples;
}

/* Drops the functions whose names many units share, so that the compiler cannot tell them apart. */
void profile_drop_ambiguous(struct profile *profile);

/* Makes each context an inlined copy in its caller, or merges it into its function's own profile
 * if the caller has no counts. With `duplicates`, it does both. */
void profile_nest(struct profile *profile, bool duplicates);

struct cold_policy {
    uint64_t threshold; /* a lower total is cold */
    bool trims, merges, spares_callees;
    size_t kept_frames; /* of one that is merged */
};

void profile_reduce_cold(struct profile *profile, const struct cold_policy *policy);

#endif
