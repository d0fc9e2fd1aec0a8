/* Preloaded into a program, it walks the stack at each malloc, and at exit prints the number of
 * walks and their mean time. WALKER is ours, peer, none, or both to compare their frames. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <stdbool.h>

#include <framewright/unwind.h>

#include "timing.h"

/* A call that takes longer lost the processor on the way. */
enum { MAX_WALK_NS = 500000 };

void *__libc_malloc(size_t size);

static walker *walk;
static bool compares;
static bool is_walking;
static uint64_t walks;
static uint64_t elapsed;

void *malloc(size_t size)
{
    if (walk && !is_walking) {
        void *pcs[MAX_FRAMES];
        void *peer[MAX_FRAMES];
        is_walking = true;
        uint64_t start = now();
        int count = walk(pcs, MAX_FRAMES);
        uint64_t time = now() - start;
        walks += time < MAX_WALK_NS;
        elapsed += time < MAX_WALK_NS ? time : 0;
        if (compares)
            require_same_frames(pcs, count, peer, unw_backtrace(peer, MAX_FRAMES));
        is_walking = false;
    }
    return __libc_malloc(size);
}

static void report(void)
{
    walk = NULL;
    fprintf(stderr, "%lu %.1f\n", walks, (double)elapsed / (double)walks);
}

__attribute__((constructor)) static void start(void)
{
    const char *name = getenv("WALKER");
    if (!name || atexit(report) != 0)
        return;
    compares = strcmp(name, "both") == 0;
    walk = strcmp(name, "peer") == 0   ? unw_backtrace
           : strcmp(name, "none") == 0 ? no_walk
                                       : fw_backtrace;
}
