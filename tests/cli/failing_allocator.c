/* Preloaded, this fails the allocation whose number is in FAIL_AT, and says so on the standard
 * error that the program has started with. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static int messages = STDERR_FILENO;

static __attribute__((constructor)) void keep_messages(void)
{
    messages = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 100);
}

static bool fails(void)
{
    static long count;
    if (++count != strtol(getenv("FAIL_AT") ?: "0", NULL, 10))
        return false;
    static const char note[] = "[an allocation failed]\n";
    bool is_told = write(messages, note, sizeof note - 1) > 0;
    errno = ENOMEM;
    return is_told;
}

/* libdw 0.188 does not survive a failure for a unit's table of abbreviations, at first or as that
 * grows. It has 16 bytes for each of a prime number of slots, and for one more. */
static bool may_be_abbreviations(size_t size)
{
    const size_t least_slots = 41;
    size_t slots = size / 16 - 1;
    bool is_prime = size % 16 == 0 && size / 16 > least_slots;
    for (size_t factor = 2; is_prime && factor * factor <= slots; factor++)
        is_prime = slots % factor != 0;
    return is_prime;
}

void *malloc(size_t size)
{
    return !may_be_abbreviations(size) && fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails() ? NULL : __libc_realloc(ptr, size);
}
