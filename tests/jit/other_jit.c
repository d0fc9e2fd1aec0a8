/* What another JIT in the process defines for gdb. Its one entry is an object file's bytes. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct entry {
    struct entry *next, *previous;
    const void *file;
    uint64_t size;
};

struct {
    uint32_t version, action;
    struct entry *relevant, *first;
} __jit_debug_descriptor = {.version = 1};

__attribute__((noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("" ::: "memory");
}

__attribute__((constructor)) static void add_entry(void)
{
    static char bytes[1 << 16];
    static struct entry entry = {.file = bytes};
    FILE *file = fopen(getenv("OTHER_OBJECT") ?: "", "re");
    if (!file)
        abort();
    entry.size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    __jit_debug_descriptor.first = __jit_debug_descriptor.relevant = &entry;
    __jit_debug_descriptor.action = 1;
    __jit_debug_register_code();
}
