/* A library to load and unload, which runs the start-up stubs that have no tables. */
#include <stdlib.h>

long call_back(long (*function)(long));

static __thread long calls;

long call_back(long (*function)(long))
{
    return function(strtol("3", NULL, 10)) + ++calls;
}
