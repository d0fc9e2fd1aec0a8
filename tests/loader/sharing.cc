// Compiled twice, with PART as `first` and as `main`: the two share what C++ defines in both.
#include <cstdio>

extern "C" void host_print_stack();

#ifndef PART
#define PART main
#endif

template <class Number> struct Counter {
    static inline Number total;
};

__attribute__((noinline)) inline int count()
{
    static int calls;
    Counter<long>::total += 10;
    return ++calls;
}

struct Signal {
    int calls;
};

extern "C" int first();

extern "C" __attribute__((weak)) void unreachable()
{
    __builtin_unreachable();
}

int PART() // NOLINT(bugprone-exception-escape): only `first` throws
{
    int calls = count();
    if (calls == 2) {
        host_print_stack();
        throw Signal{calls};
    }
    try {
        first();
    } catch (const Signal &signal) {
        printf("%d %ld\n", signal.calls, Counter<long>::total);
    }
    return 0;
}
