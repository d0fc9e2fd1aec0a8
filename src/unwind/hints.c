#include "unwind/hints.h"

_Atomic uint16_t rule_hints[HINT_COUNT];
