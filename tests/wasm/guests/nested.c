/* Calls down through four functions, and there does what its argument says. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAME static __attribute__((noinline))

static volatile unsigned zero, total;

static inline unsigned share(unsigned amount)
{
    return amount / zero; /* share */
}

FRAME void inner(const char *what)
{
    if (strcmp(what, "divide") == 0)
        total = share(total); /* inner divides */
    if (strcmp(what, "load") == 0)
        total = *(volatile unsigned *)(zero - 64UL); /* inner loads */
    for (unsigned i = *what == 's' ? 10000000 : 0; i > 0; i--)
        total += i;
    if (strcmp(what, "wait") == 0 && puts("ready") >= 0 && fflush(stdout) == 0)
        total += (unsigned)getchar(); /* inner waits */
}

FRAME void middle(const char *what)
{
    inner(what); /* middle */
    total++;
}

static void (*volatile next)(const char *) = middle;

FRAME void outer(const char *what)
{
    next(what); /* outer */
    total++;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 20; i++)
        outer(argc > 2 ? argv[2] : "nothing");
    outer(argv[1]); /* main */
    return 0;
}
