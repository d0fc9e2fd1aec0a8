/* The pre-inliner makes the compiler's decisions ahead of it, for the whole program. A context that
 * will be inlined stays; any other is merged into its function's own profile. */
#ifndef PROFGEN_PREINLINE_PREINLINE_H
#define PROFGEN_PREINLINE_PREINLINE_H

#include "profgen/generate/generate.h"

/* Calls no more frequent than `cold` are cold, and those from `hottest` on count as equally hot. */
void preinline(struct generation *generation, uint64_t cold, uint64_t hottest);

#endif
