/* Makes valid WebAssembly modules that end, from a seed. */
#ifndef FUZZ_MODULES_H
#define FUZZ_MODULES_H

#include "base/writer.h"

/* It imports "host" "mix" as "iI:I". It exports its globals, of which "g0" is its fuel, and then
 * its functions. A NaN's bits reach only results. The seed also says whether it is heavy in
 * accesses or in calls. */
struct writer generate_module(uint64_t seed);

#endif
