#include "profgen/common/need.h"

#include <stdio.h>
#include <unistd.h>

void exit_for_lack_of_memory(void)
{
    fputs("framewright: out of memory\n", stderr);
    _exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(MAX(count, 1), size);
    need(memory);
    return memory;
}
