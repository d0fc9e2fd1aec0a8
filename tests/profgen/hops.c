/* A chain of three tail calls, which main enters at its first and at its second function. */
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

int main(void)
{
    for (unsigned i = 0; i < 3000; i++) {
        first(i);
        second(i);
    }
}
