/* Functions with every shape of frame that a C compiler makes, and a tour of libc. */
#include <alloca.h>
#include <dlfcn.h>
#include <math.h>
#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

static volatile long sink;

static NOINLINE void touch(void *bytes, size_t size)
{
    memset(bytes, 1, size);
    sink += ((char *)bytes)[size - 1];
}

static NOINLINE long leaf(long a, long b)
{
    return a * b + sink;
}

static NOINLINE long tail_call(long a)
{
    return leaf(a, a + 1);
}

static NOINLINE long many_arguments(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return leaf(a, b) + leaf(c, d) * leaf(e, f) + leaf(g, h) + a + b + c + d + e + f + g + h;
}

static NOINLINE long with_alloca(size_t size)
{
    touch(alloca(size), size);
    return many_arguments(sink, 2, sink, 4, 5, sink, sink, sink);
}

static NOINLINE long realigned(long a)
{
    _Alignas(64) char bytes[64];
    touch(bytes, sizeof bytes);
    return leaf(a, bytes[3]) + a;
}

/* gcc reaches the arguments of this one through a register of its own. */
static NOINLINE long realigned_with_alloca(size_t size, long b, long c, long d, long e, long f,
                                           long g)
{
    _Alignas(128) char bytes[128];
    touch(bytes, sizeof bytes);
    touch(alloca(size), size);
    return many_arguments(b, c, d, e, f, g, bytes[1], sink) + b + g;
}

static NOINLINE long huge_frame(void)
{
    char bytes[600000];
    touch(bytes, 16);
    return bytes[1];
}

static NOINLINE __attribute__((cold)) void rare(long a)
{
    sink -= a;
}

static NOINLINE long with_cold_part(long a)
{
    long b = leaf(a, 2);
    if (__builtin_expect(a % 2 == 0, 0)) {
        rare(b);
        rare(a);
    }
    return leaf(a, b) + b;
}

static NOINLINE long shrink_wrapped(long a)
{
    return a < 2 ? a : shrink_wrapped(a - 1) + shrink_wrapped(a - 2) * leaf(a, a);
}

static NOINLINE long with_jump_table(long a)
{
    switch (a % 6) {
    case 0:
        return leaf(a, 1) + 1;
    case 1:
        return tail_call(a);
    case 2:
        return realigned(a) * 3;
    case 3:
        return with_cold_part(a) - a;
    case 4:
        return 7;
    default:
        return huge_frame() + a;
    }
}

static NOINLINE void variadic(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
}

static int compare(const void *a, const void *b)
{
    return (int)(*(const long *)a - *(const long *)b);
}

static NOINLINE void tour_libc(void)
{
    char text[200];
    long numbers[24];
    for (size_t i = 0; i < 24; i++)
        numbers[i] = (long)(i * 7919 % 31);
    qsort(numbers, 24, sizeof *numbers, compare);
    variadic(text, sizeof text, "%.20g %s %ld %Le", pow(1.1, (double)(sink % 9)), "x", sink, 1e40L);
    sink += (long)strtod(text, NULL) + (long)strtod("1.2345678901234567890123456789e200", NULL) % 2;
    free(realloc(strdup(text), 300000));

    /* On AArch64, this one calls a function that keeps its return address in x15. */
    sink += sscanf(text, "%7s", text + 150);

    regex_t pattern;
    if (regcomp(&pattern, "[0-9]+ x", REG_EXTENDED) != 0 || regexec(&pattern, text, 0, NULL, 0))
        abort();
    regfree(&pattern);

    struct timespec now;
    struct timeval day;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now); /* a fine clock would retry for ever if stepped */
    clock_getres(CLOCK_MONOTONIC, &now);
    day.tv_sec = time(NULL);
    strftime(text, sizeof text, "%c", gmtime(&day.tv_sec));
}

static NOINLINE void use_library(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    long (*call_back)(long (*)(long)) = library ? dlsym(library, "call_back") : NULL;
    if (!call_back)
        abort();
    sink += call_back(tail_call);
    dlclose(library);
}

static NOINLINE __attribute__((noreturn)) void never_returns(void)
{
    exit(0);
}

int main(int count, char **arguments)
{
    for (long i = 0; i < 12; i++)
        sink += with_jump_table(i) + with_cold_part(i) + with_alloca((size_t)i + 1);
    sink += realigned_with_alloca(40, 1, 2, 3, 4, sink, sink) + shrink_wrapped(7);
    tour_libc();
    if (count > 1)
        use_library(arguments[1]);
    never_returns();
}
