#include "crash/glibc_private.h"

#include "codemap/linker.h"

/* musl lacks it. */
extern const char *gnu_get_libc_version(void) __attribute__((weak));

const void *glibc_private_variable(const char *name)
{
    struct local_memory memory = {0};
    struct elf_image libc;
    struct linker_entry entry;
    /* A function's address may be that of a stub in the program, but this string lies in libc. */
    if (!gnu_get_libc_version ||
        !linker_find(&memory, (uintptr_t)gnu_get_libc_version(), false, &libc, &entry))
        return NULL;
    return pointer_at(elf_find_export(&libc, name));
}
