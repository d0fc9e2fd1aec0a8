/* A chain of three tail calls, which main enters at its first and at its second function. With an
 * argument, it enters at a fork instead, whose ways meet at the second. */
#define APART __attribute__((noinline))

static volatile unsigned sink;

APART void goal(unsigned x)
{
    for (unsigned i = 0; i < x % 16; i++)
        sink += i;
}

APART void third(unsigned x)
{
    goal(x + sink);
}

APART void second(unsigned x)
{
    third(x ^ sink);
}

APART void first(unsigned x)
{
    second(x - sink);
}

APART void fork_of_ways(unsigned x)
{
    if (x & 1)
        first(x);
    else
        second(x);
}

int main(int count, char **arguments)
{
    (void)arguments;
    for (unsigned i = 0; count > 1 && i < 6000; i++)
        fork_of_ways(i);
    for (unsigned i = 0; count == 1 && i < 3000; i++) {
        first(i);
        second(i);
    }
}
