/* Walks with a full cache beside libgcc, for ARM and AArch64. */
#include <unwind.h>

#include <framewright/unwind.h>

#include "../unwind/stacks.h"

/* On ARM libgcc cannot go on to _start, so both stop above the generated functions. */
enum { DEPTH = 32, FRAMES = DEPTH + 2 };

static int ours(void **pcs, int max)
{
    (void)max;
    int count = fw_backtrace(pcs, FRAMES);
    __asm__ volatile(""); /* its own frame comes first, as the peer's does */
    return count;
}

struct list {
    void **pcs;
    int count;
};

static _Unwind_Reason_Code append(struct _Unwind_Context *context, void *argument)
{
    struct list *list = argument;
    list->pcs[list->count++] = (void *)_Unwind_GetIP(context);
    return list->count < FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int peer(void **pcs, int max)
{
    (void)max;
    struct list list = {pcs, 0};
    _Unwind_Backtrace(append, &list);
    return list.count;
}

int main(void)
{
    compare("varied", &(struct workload){functions, DEPTH, 20, 1, NULL}, ours, peer);
    compare("repeated", &(struct workload){functions, DEPTH, 1, 20, NULL}, ours, peer);
    return 0;
}
