#include "unwind/near.h"

_Static_assert(CODE_KEY_BITS - NEAR_REGION_BITS + 2 <= 32, "a region's number is half a word");

_Alignas(MIN_PAGE_SIZE) struct near_rules near_rules;
