/* What a C object can hold. It prints the same whether it is loaded or linked. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __PIC__
#if !defined(__PIE__) || defined(__clang__)
#define REACHES_FAR_DATA
#endif
#elif defined(__code_model_large__)
#define REACHES_FAR_DATA
#endif

extern int host_number;
extern int absent(void) __attribute__((weak));
void host_throw(void);

int common_counter;
static int large[1 << 18];
static _Alignas(1 << 14) char aligned[3] = "ab";
static const char *const words[] = {"zero", "one", "two"};
static int (*volatile far_function)(const char *) = puts;
static const int *volatile far_data = &host_number;

#ifndef __APPLE__
__attribute__((section("listed"), used)) static const int first_listed = 3, second_listed = 4;
extern const int __start_listed[] __attribute__((weak)), __stop_listed[] __attribute__((weak));
#endif

__attribute__((weak)) int replaceable(void)
{
    return 5;
}

void only_unreachable(void)
{
    __builtin_unreachable();
}

__attribute__((noinline)) int choose(int number)
{
    switch (number) {
    case 0:
        return puts(words[number]);
    case 1:
        return ++common_counter;
    case 2:
        return large[1000] += 7;
    case 3:
        return far_function(words[number - 1]);
    case 4:
        return *far_data;
    case 5:
        return replaceable();
    default:
        return (int)((double)number * 2.5);
    }
}

static void say_goodbye(void)
{
    puts("atexit");
}

__attribute__((constructor(200))) static void second(void)
{
    puts("second");
}

__attribute__((constructor)) static void third(void)
{
    printf("third %d\n", atexit(say_goodbye));
}

__attribute__((constructor(101))) static void first(void)
{
    puts("first");
}

#ifndef __APPLE__
__attribute__((destructor)) static void last(void)
{
    puts(__stop_listed - __start_listed == 2 ? "last" : "the list is missing");
}
#endif

int main(void)
{
    for (volatile int i = 0; i < 7; i++)
        printf("%d\n", choose(i));
    char *volatile address = aligned;
    printf("%s %d\n", address, (int)((uintptr_t)address % (1 << 14)));
    printf("%d\n", absent ? absent() : -1);
#ifdef REACHES_FAR_DATA
    fprintf(stdout, "%d\n", host_number);
#endif
    host_throw();
    return 1;
}
