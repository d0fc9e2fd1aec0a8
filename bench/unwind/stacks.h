/* Builds stacks out of generated functions, and times walks of them. */
#ifndef BENCH_STACKS_H
#define BENCH_STACKS_H

#include "timing.h"

enum { FUNCTION_COUNT = 5000, END_OF_PATH = FUNCTION_COUNT, ROUNDS = 301 };

/* What happens at the top of a stack. */
struct probe {
    void (*before)(void); /* not timed; may be NULL */
    walker *walk;
    int repeats;
    uint64_t elapsed;
    int count;
    void *pcs[MAX_FRAMES];
};

typedef void stack_function(const uint16_t *path, struct probe *probe);

/* Each calls the function that its path names first. The last is `take_probe`. */
extern stack_function *const functions[FUNCTION_COUNT + 1];

static inline void take_probe(const uint16_t *path, struct probe *probe)
{
    (void)path;
    if (probe->before)
        probe->before();
    uint64_t start = now();
    for (int i = 0; i < probe->repeats; i++)
        probe->count = probe->walk(probe->pcs, MAX_FRAMES);
    probe->elapsed += now() - start;
}

struct workload {
    stack_function *const *functions;
    int depth;   /* generated frames in a stack */
    int stacks;  /* in a round; each is drawn anew */
    int repeats; /* walks of each stack */
    void (*before)(void);
};

/* Nanoseconds for a walk, over one round. */
double time_round(const struct workload *workload, walker *walk, uint64_t seed);

/* Sorts `values`. */
double median(double *values, size_t count);

/* Checks that the two agree, times them in turns on the same stacks, and prints `name` and the
 * median of each. */
void compare(const char *name, const struct workload *workload, walker *ours, walker *peer);

#endif
