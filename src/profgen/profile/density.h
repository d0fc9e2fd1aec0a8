/* Whether a profile has enough samples. */
#ifndef PROFGEN_PROFILE_DENSITY_H
#define PROFGEN_PROFILE_DENSITY_H

#include "profgen/profile/profile.h"

/* The mean count of a line in the sparsest of the functions that make up the share of all counts.
 * `listed` is from profile_finish. */
double profile_density(const struct profile *profile, const node_list *listed, int64_t share);

#endif
