/* A program to profile: recursion, deep inlining, tail calls, indirect calls, callbacks from libc,
 * unrolled loops, and code that hardly runs. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

enum { SIZE = 48 };

static volatile unsigned sink;
static atomic_uint visits;
static unsigned numbers[SIZE];

INLINE unsigned level1(unsigned x)
{
    if (x % 3 == 0)
        sink = x;
    return x * 2654435761u >> 7;
}

INLINE unsigned level2(unsigned x)
{
    return x & 4 ? level1(x + 1) : level1(x ^ 9) + 1;
}

INLINE unsigned level3(unsigned x)
{
    for (unsigned i = x % 4; i > 0; i--)
        x += level2(x);
    return x;
}

INLINE unsigned level4(unsigned x)
{
    unsigned first = level3(x);
    return first & 1 ? first : level3(first >> 3);
}

APART static unsigned deeply_inlined(unsigned x)
{
    return level4(x) + level4(x >> 5);
}

APART static unsigned fibonacci(unsigned n)
{
    if (n < 2)
        return level2(n + sink) & 1;
    unsigned first = fibonacci(n - 1);
    unsigned second = fibonacci(n - 2);
    sink = second;
    return first + second;
}

static unsigned expression(unsigned seed, unsigned depth);

APART static unsigned factor(unsigned seed, unsigned depth)
{
    unsigned value = depth > 0 && seed % 5 < 2 ? expression(level1(seed), depth - 1) : seed;
    sink = value;
    return value;
}

static unsigned term(unsigned seed, unsigned depth)
{
    unsigned value = factor(seed, depth);
    return seed & 8 ? value * factor(seed >> 4, depth) : value;
}

APART static unsigned expression(unsigned seed, unsigned depth)
{
    unsigned value = term(seed, depth);
    if (seed & 64)
        value += term(seed >> 7, depth);
    sink = value;
    return value;
}

APART static unsigned last_stop(unsigned x)
{
    for (unsigned i = 0; i < 6; i++)
        sink += x = level2(x);
    return x;
}

APART static unsigned second_hop(unsigned x)
{
    return last_stop(x + sink);
}

APART static unsigned first_hop(unsigned x)
{
    return second_hop(x ^ sink);
}

APART static unsigned by_one_way(unsigned x)
{
    return deeply_inlined(x + 3);
}

APART static unsigned by_another_way(unsigned x)
{
    return deeply_inlined(x * 5);
}

/* No stack tells which of the two ways it took. */
APART static unsigned by_two_ways(unsigned x)
{
    if (x & 16)
        return by_one_way(x);
    return by_another_way(x >> 1);
}

APART static unsigned count_visit(unsigned x)
{
    return x + atomic_fetch_add(&visits, 1);
}

static unsigned (*volatile operations[])(unsigned) = {first_hop, by_two_ways, count_visit,
                                                      last_stop};

static unsigned (*volatile called_level2)(unsigned) = level2;

APART static unsigned dispatch(unsigned x)
{
    return operations[x >> 9 & 3](x);
}

APART static unsigned interpret(unsigned x)
{
    for (unsigned step = 0; step < 8; step++) {
        switch (x % 7) {
        case 0:
            x += dispatch(x);
            break;
        case 1:
            x ^= first_hop(x);
            break;
        case 2:
            x = level3(x) + 1;
            break;
        case 3:
            x -= operations[x >> 5 & 3](x) / 2;
            break;
        case 4:
            x += by_two_ways(x);
            break;
        default:
            x = called_level2(x) * 31 + step;
        }
    }
    return x;
}

static int compare(const void *a, const void *b)
{
    unsigned left = *(const unsigned *)a;
    unsigned right = *(const unsigned *)b;
    if (left % 16 == 0)
        sink = last_stop(right);
    return (left > right) - (left < right);
}

APART static void fill(unsigned *items, unsigned count, unsigned seed)
{
    for (unsigned i = 0; i < count; i++)
        items[i] = (items[i] ^ seed) * 69069 + i;
}

__attribute__((cold, noinline)) static void rarely(unsigned x)
{
    if (x == 0)
        puts("zero");
    sink = fibonacci(x % 4);
}

int main(int argc, char **argv)
{
    unsigned x = 1;
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1000; round > 0; round--) {
        x += deeply_inlined(x) + fibonacci(x % 8);
        x ^= expression(x, 9) + interpret(x);
        fill(numbers, SIZE - x % 8, x);
        if (round % 8 == 0)
            qsort(numbers, SIZE, sizeof *numbers, compare);
        if (round % 97 == 0)
            rarely(x);
    }
    printf("%u\n", x);
}
