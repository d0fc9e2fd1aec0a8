/* Prints the time of a process's first walk: first ours|peer. The peer is LLVM's libunwind. */
#include <unwind.h>

#include <framewright/unwind.h>

#include "stacks.h"

struct collection {
    void **pcs;
    int count;
    int max;
};

static _Unwind_Reason_Code collect(struct _Unwind_Context *context, void *argument)
{
    struct collection *frames = argument;
    if (frames->count == frames->max)
        return _URC_END_OF_STACK;
    if (frames->count >= 0)
        frames->pcs[frames->count] = (void *)_Unwind_GetIP(context);
    frames->count++;
    return _URC_NO_REASON;
}

static int llvm_backtrace(void **pcs, int max)
{
    struct collection frames = {pcs, -1, max}; /* without this function's frame */
    _Unwind_Backtrace(collect, &frames);
    return frames.count;
}

int main(int argc, char **argv)
{
    enum { DEPTH = 32 };
    uint16_t path[DEPTH + 1] = {[DEPTH] = END_OF_PATH};
    for (unsigned i = 0; i < DEPTH; i++)
        path[i] = (uint16_t)(i * 1543 % FUNCTION_COUNT);
    int first = argc == 2 && strcmp(argv[1], "peer") == 0;
    struct probe probes[] = {{.walk = fw_backtrace, .repeats = 1},
                             {.walk = llvm_backtrace, .repeats = 1}};
    now();
    for (volatile int i = 0; i < 2; i++)
        functions[*path](path + 1, &probes[i ^ first]);

    require_same_frames(probes[0].pcs, probes[0].count, probes[1].pcs, probes[1].count);
    printf("%lu\n", probes[first].elapsed);
    return 0;
}
