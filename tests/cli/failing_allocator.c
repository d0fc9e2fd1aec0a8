/* Preloaded, this fails the allocation whose number is in FAIL_AT, and says so. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static bool fails(void)
{
    static long count;
    if (++count != strtol(getenv("FAIL_AT") ?: "0", NULL, 10))
        return false;
    static const char note[] = "[an allocation failed]\n";
    bool is_told = write(STDERR_FILENO, note, sizeof note - 1) > 0;
    errno = ENOMEM;
    return is_told;
}

void *malloc(size_t size)
{
    /* libdw 0.188 uses a unit's first table of abbreviations without checking that it got one. */
    const size_t abbreviation_table_size = 672;
    return size != abbreviation_table_size && fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails() ? NULL : __libc_realloc(ptr, size);
}
