/* Runs every path of many random functions. They are made before main, where stepping begins. */
#include "random_frames.h"

enum { FUNCTION_COUNT = 150 };

static random_function *functions[FUNCTION_COUNT];
static volatile int leaf_calls;

__attribute__((constructor)) static void generate(void)
{
    static struct generator generator;
    generator_init(&generator, placement_named(getenv("PLACEMENT") ?: ""));
    for (int i = 0; i < FUNCTION_COUNT; i++)
        functions[i] = generate_function(&generator);
}

static void leaf(void)
{
    leaf_calls++;
}

int main(void)
{
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        for (long path = 0; path < PATH_COUNT; path++)
            functions[i](leaf, path);
    }
    return leaf_calls != FUNCTION_COUNT * PATH_COUNT / 2;
}
