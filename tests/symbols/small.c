/* A call that is inlined two deep, in a function that no other file can name. */
#include <stdio.h>

#ifndef GREETING
#define GREETING "hello"
#endif

int exported(int number);

static inline __attribute__((always_inline)) int innermost(int number)
{
    return printf(GREETING " %d\n", number);
}

static inline __attribute__((always_inline)) int middle(int number)
{
    return innermost(number) + 1;
}

int exported(int number)
{
    return number * 3;
}

static __attribute__((noinline)) int hidden(int number)
{
    return middle(number) * 2;
}

int main(int count, char **arguments)
{
    (void)arguments;
    return hidden(exported(count)) == 0;
}
