#include "stacks.h"

static uint16_t draw_function(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (uint16_t)((*seed >> 33) % FUNCTION_COUNT);
}

static __attribute__((noinline)) void run_stacks(const struct workload *workload, uint64_t seed,
                                                 struct probe *probe)
{
    for (int stack = 0; stack < workload->stacks; stack++) {
        uint16_t path[MAX_FRAMES];
        for (int i = 0; i < workload->depth; i++)
            path[i] = draw_function(&seed);
        path[workload->depth] = END_OF_PATH;
        workload->functions[*path](path + 1, probe);
    }
}

double time_round(const struct workload *workload, walker *walk, uint64_t seed)
{
    struct probe clock = {.walk = no_walk, .repeats = 1};
    struct probe probe = {.before = workload->before, .walk = walk, .repeats = workload->repeats};
    run_stacks(workload, ~seed, &clock);
    run_stacks(workload, seed, &probe);
    return ((double)probe.elapsed - (double)clock.elapsed) / workload->stacks / workload->repeats;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

static void require_agreement(struct workload workload, walker *ours, walker *peer)
{
    workload.stacks = 1;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct probe probes[] = {{.walk = ours, .repeats = 1}, {.walk = peer, .repeats = 1}};
        /* One call site for both. */
        for (volatile int i = 0; i < 2; i++)
            run_stacks(&workload, seed, &probes[i]);
        require_same_frames(probes[0].pcs, probes[0].count, probes[1].pcs, probes[1].count);
    }
}

void compare(const char *name, const struct workload *workload, walker *ours, walker *peer)
{
    require_agreement(*workload, ours, peer);
    walker *const walkers[] = {ours, peer};
    double times[2][ROUNDS];
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (unsigned turn = round; turn < round + 2; turn++)
            times[turn % 2][round] = time_round(workload, walkers[turn % 2], round);
    }
    printf("%s %.1f %.1f\n", name, median(times[0], ROUNDS), median(times[1], ROUNDS));
}
