/* Allocates a known number of bytes in a known function. */
#include <stdlib.h>

static __attribute__((noinline)) void make_blocks(void)
{
    for (int i = 0; i < 100; i++) {
        void *volatile block = malloc(1234);
        free(block);
    }
}

int main(void)
{
    make_blocks();
    return 0;
}
