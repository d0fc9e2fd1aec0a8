/* Walks with an empty cache, beside glibc's backtrace, which has none. */
#include <execinfo.h>

#include <framewright/unwind.h>

#include "clear.h"
#include "stacks.h"

int main(void)
{
    compare("empty", &(struct workload){functions, 32, 50, 1, forget_rules}, fw_backtrace,
            backtrace);
    return 0;
}
