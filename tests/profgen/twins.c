/* Two functions that a linker can fold into one, one that it can drop, and a callback from libc. */
#include <stdlib.h>

static volatile long sink;

__attribute__((noinline)) void one(long x)
{
    for (int i = 0; i < x % 9; i++)
        sink += i * 7;
}

#line 100
__attribute__((noinline)) void other(long x)
{
    for (int i = 0; i < x % 9; i++)
        sink += i * 7;
}

void unused(void)
{
    sink = 3;
}

static int compare(const void *a, const void *b)
{
    return *(const char *)a - *(const char *)b;
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < 3000; i++) {
        char letters[] = "sorted";
        one(i);
        other(i);
        if (argc > 2)
            qsort(letters, sizeof letters, 1, compare);
    }
}
