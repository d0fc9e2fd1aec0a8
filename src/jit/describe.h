/* Checks a function's names, lines and inline sites, and writes them as codemap/description.h reads
 * them. */
#ifndef JIT_DESCRIBE_H
#define JIT_DESCRIBE_H

#include <framewright/jit.h>

#include "base/writer.h"

/* Running out of memory may show only in `out->failed`. */
fw_status describe_function(const fw_function *function, struct writer *out, fw_error *error);

#endif
