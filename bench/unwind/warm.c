/* Walks with full caches, beside libunwind: warm LIBRARY, a second copy of the functions. */
#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <pthread.h>

#include <framewright/unwind.h>

#include "stacks.h"

static int our_steps(void **pcs, int max)
{
    fw_cursor cursor;
    int count = 0;
    fw_cursor_init(&cursor, 0);
    while (count < max && fw_cursor_step(&cursor))
        pcs[count++] = (void *)fw_cursor_pc(&cursor);
    return count;
}

static int peer_steps(void **pcs, int max)
{
    unw_context_t context;
    unw_cursor_t cursor;
    unw_word_t pc;
    int count = 0;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    while (count < max && unw_step(&cursor) > 0 && unw_get_reg(&cursor, UNW_REG_IP, &pc) == 0)
        pcs[count++] = (void *)pc;
    return count;
}

static const struct workload varied = {functions, 32, 500, 1, NULL};

struct neighbour {
    pthread_barrier_t *barrier;
    unsigned number;
    double times[3][ROUNDS]; /* by phase */
};

enum { BOTH_WALK = 2 }; /* in phases 0 and 1, only the thread of that number does */

static void *take_turns(void *argument)
{
    struct neighbour *self = argument;
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (unsigned phase = 0; phase <= BOTH_WALK; phase++) {
            pthread_barrier_wait(self->barrier);
            if (phase == self->number || phase == BOTH_WALK)
                self->times[phase][round] =
                    time_round(&varied, fw_backtrace, 2 * round + self->number);
        }
    }
    return NULL;
}

/* Prints the times, together and alone, of the thread that suffers more. */
static void compare_threads(void)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    struct neighbour pair[] = {{.barrier = &barrier, .number = 0},
                               {.barrier = &barrier, .number = 1}};
    pthread_t thread;
    if (pthread_create(&thread, NULL, take_turns, &pair[1]) != 0)
        abort();
    take_turns(&pair[0]);
    pthread_join(thread, NULL);

    double together[2];
    double alone[2];
    for (unsigned i = 0; i < 2; i++) {
        together[i] = median(pair[i].times[BOTH_WALK], ROUNDS);
        alone[i] = median(pair[i].times[i], ROUNDS);
    }
    unsigned worse = together[1] / alone[1] > together[0] / alone[0];
    printf("threads %.1f %.1f\n", together[worse], alone[worse]);
}

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    stack_function *const *loaded = library ? dlsym(library, "functions") : NULL;
    if (!loaded) {
        fprintf(stderr, "usage: warm LIBRARY\n");
        return 2;
    }
    compare("repeated", &(struct workload){functions, 32, 1, 1000, NULL}, fw_backtrace,
            unw_backtrace);
    compare("varied32", &varied, fw_backtrace, unw_backtrace);
    compare("varied128", &(struct workload){functions, 128, 125, 1, NULL}, fw_backtrace,
            unw_backtrace);
    compare_threads();
    compare("cursor", &(struct workload){functions, 32, 20, 1, NULL}, our_steps, peer_steps);
    compare("loaded", &(struct workload){loaded, 32, 500, 1, NULL}, fw_backtrace, unw_backtrace);
    return 0;
}
