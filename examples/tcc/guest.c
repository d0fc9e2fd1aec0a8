/* A program for host.c. It sorts for a moment, or with the argument "crash" reads through null. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COUNT = 1000 };

static unsigned salt = 2654435761u;
static unsigned *seasoning = &salt;

static unsigned scramble(unsigned number)
{
    return (number ^ number >> 7) * *seasoning;
}

static int compare(const void *left, const void *right)
{
    unsigned a = scramble(*(const unsigned *)left), b = scramble(*(const unsigned *)right);
    if (a < b)
        return -1;
    return a > b;
}

unsigned shuffle(unsigned count, unsigned seed)
{
    unsigned numbers[count];
    for (unsigned i = 0; i < count; i++)
        numbers[i] = seed + i;
    qsort(numbers, count, sizeof *numbers, compare);
    return numbers[0];
}

static unsigned keep_busy(double seconds)
{
    unsigned rounds = 0;
    for (clock_t start = clock(); (double)(clock() - start) < seconds * CLOCKS_PER_SEC; rounds++)
        shuffle(COUNT, rounds);
    return rounds;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "crash") == 0)
        seasoning = NULL;
    printf("sorted %u times\n", keep_busy(0.3));
    return 0;
}
