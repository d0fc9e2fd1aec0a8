/* The branches of a sample: words of the form 0xSOURCE/0xTARGET/FLAGS..., from the newest. */
#ifndef PROFGEN_INPUT_BRANCH_LIST_H
#define PROFGEN_INPUT_BRANCH_LIST_H

#include <stdint.h>

#include "base/vector.h"

/* How much must be readable after the end of a line. */
enum { LINE_OVERHANG = 80 };

/* The source and the target of each. */
typedef VECTOR(uint64_t) branch_addresses;

/* `end` is at the line's '\n'. False if it stops at a branch that is unreadable, or, if
 * `may_be_cut`, at a last one that lacks its flags. */
bool branch_list_read(branch_addresses *addresses, const char *start, const char *end,
                      bool may_be_cut);

#endif
