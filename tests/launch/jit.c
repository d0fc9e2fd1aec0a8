/* Runs a loop in generated code, and writes its argument as its perf map, with each @ replaced by
 * the code's address. Prints its process id. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

int main(int count, char **arguments)
{
    static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3}; /* dec, jnz, ret */
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = count == 2 ? fopen(path, "w") : NULL;
    if (!map)
        return 1;
    for (const char *text = arguments[1]; *text; text++)
        *text == '@' ? fprintf(map, "%lx", (unsigned long)code) : fputc(*text, map);
    if (fclose(map) != 0 || mprotect(code, 4096, PROT_READ | PROT_EXEC) != 0)
        return 1;
    while (thread_milliseconds() < 100)
        ((void (*)(long))code)(1000000);
    return printf("%d", getpid()) < 0;
}
