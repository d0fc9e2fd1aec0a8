#include "clear.h"

#include "unwind/recent.h"

void forget_rules(void)
{
    cache_clear();
    recent_rules_clear();
}
