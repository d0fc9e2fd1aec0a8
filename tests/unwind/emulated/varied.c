/* Frames of every shape that compilers make for ARM, with little time spent in libc. */
#include <alloca.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
/* The test links this section far away, so that calls to and from it need veneers. */
#define FAR __attribute__((noinline, section(".far")))

static volatile int sink;
static jmp_buf way_out;
#ifdef LEAVE
static volatile int leaves = 1;
#else
static volatile int leaves;
#endif

static NOINLINE int leaf(int a)
{
    return a * 3 + sink;
}

static NOINLINE void fill(volatile char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += 1 + size / 5)
        bytes[i] = (char)i;
}

static FAR int far_away(int a)
{
    return a % 2 ? leaf(a) : leaf(a) + leaf(a + 1);
}

static NOINLINE int tail_call(int a)
{
    return a > 20 ? far_away(a) : leaf(leaf(a) + 1);
}

static int (*volatile const handlers[])(int) = {leaf, tail_call, far_away};

static NOINLINE int indirect_tail_call(int a)
{
    return handlers[(unsigned)a % 3](a);
}

static NOINLINE int indirect_tail_call_after_a_frame(int a)
{
    int b = leaf(a);
    return handlers[(unsigned)b % 3](a + b);
}

static NOINLINE int shrink_wrapped(int a) // NOLINT(misc-no-recursion)
{
    if (a < 2)
        return a;
    return a == 100 ? sink : shrink_wrapped(a - 1) * leaf(a) + shrink_wrapped(a - 2);
}

/* Conditional moves, calls and returns, which are IT blocks in Thumb state. */
static NOINLINE int conditional(int a, int b)
{
    int low = a < b ? a : b;
    int high = a < b ? b + 1 : a - 1;
    if (low == 3)
        return high;
    if (high > 9)
        sink = low;
    if ((unsigned)low > 5)
        low = leaf(high);
    return low > high ? low - high : high ^ sink;
}

static NOINLINE int leaf_with_many_registers(const volatile int *in)
{
    int values[14];
    int sum = 0;
    for (int i = 0; i < 14; i++)
        values[i] = *in + i * sink;
    for (int round = 0; round < *in % 3 + 1; round++) {
#pragma GCC unroll 14
        for (int i = 0; i < 14; i++)
            sum += values[i] ^= values[(i + 5) % 14] + round;
    }
    return sum;
}

#define CASE(n)                                                                                    \
    case n:                                                                                        \
        sink = (n) % 3 ? leaf(a + (n)) * (n) : a ^ (n) * 1000003;                                  \
        break;
#define TWO_CASES(n) CASE(n) CASE((n) + 1)
#define EIGHT_CASES(n) TWO_CASES(n) TWO_CASES((n) + 2) TWO_CASES((n) + 4) TWO_CASES((n) + 6)

static NOINLINE int long_switch(int a)
{
    switch (a) {
        EIGHT_CASES(0)
        EIGHT_CASES(8)
        EIGHT_CASES(16)
        EIGHT_CASES(24)
        EIGHT_CASES(32)
    default:
        abort();
    }
    return sink + a;
}

static NOINLINE int switch_in_a_leaf(int a, int b)
{
    switch (a & 7) {
    case 0:
        return b + sink;
    case 1:
        return b * sink;
    case 2:
        sink = b;
        return 1;
    case 3:
        return b >> (sink & 3);
    case 4:
    case 5:
        return sink - b;
    case 6:
        return sink & b;
    default:
        return sink | b;
    }
}

/* It returns by loading the pc, and so leaves in lr an address that follows a call. */
static NOINLINE int two_calls(int a)
{
    return leaf(a) + leaf(a + 1);
}

static NOINLINE int interpret(const uint8_t *code)
{
    static const void *const labels[] = {&&add, &&call, &&twice, &&stop};
    int value = sink;
    goto *labels[*code++];
add:
    value += sink;
    goto *labels[*code++];
call:
    value ^= two_calls(value);
    goto *labels[*code++];
twice:
    value = (value & 0xffff) * 2;
    goto *labels[*code++];
stop:
    return value;
}

static NOINLINE int interpret_in_a_leaf(const uint8_t *code)
{
    static const void *const labels[] = {&&push, &&add, &&add, &&stop};
    volatile int stack[8];
    int depth = 0;
    goto *labels[*code++];
push:
    stack[depth++] = sink;
    goto *labels[*code++];
add:
    stack[depth] = stack[0] + 1;
    goto *labels[*code++];
stop:
    return stack[0];
}

/* It has no frame, and is reached by a tail call. */
static NOINLINE int threaded_tail_call(int a)
{
    return indirect_tail_call(a ^ (sink & 1));
}

static NOINLINE double variadic(int count, ...)
{
    va_list arguments;
    double sum = 0;
    va_start(arguments, count);
    for (int i = 0; i < count; i++)
        sum += i % 2 ? va_arg(arguments, double) : leaf(va_arg(arguments, int));
    va_end(arguments);
    return sum;
}

struct wide {
    int fields[7];
};

/* Its argument lies partly in registers, which it stores before its push. */
static NOINLINE int split_argument(int a, struct wide wide)
{
    fill((volatile char *)&wide, sizeof wide);
    return wide.fields[(unsigned)a % 7] & 0xff;
}

static NOINLINE double floating(double a, float b)
{
    double c = a * 1.0000001 + leaf((int)b);
    double d = c / 3.14159 - leaf((int)c & 15);
    return c * d + b * a + leaf(2) / (d * d + 0.125);
}

static NOINLINE int dynamic(size_t size)
{
    volatile char *first = alloca(size + 1);
    fill(first, size + 1);
    for (size_t i = 1; i < 3; i++) {
        volatile char second[size + i];
        fill(second, sizeof second);
    }
    return first[0];
}

#define WITH_FRAME(name, alignment, size)                                                          \
    static NOINLINE int name(int a)                                                                \
    {                                                                                              \
        _Alignas(alignment) volatile char bytes[size];                                             \
        fill(bytes, sizeof bytes);                                                                 \
        return bytes[0] + a;                                                                       \
    }
WITH_FRAME(small_frame, 4, 204)
WITH_FRAME(large_frame, 4, 5000)
WITH_FRAME(huge_frame, 4, 1234567)
WITH_FRAME(realigned_frame, 64, 100)

static NOINLINE int divide(int64_t a, int b)
{
    return (int)(a / (b | 1)) + (int)((uint64_t)a % (unsigned)(b | 1)) + sink / (b | 1);
}

static NOINLINE __attribute__((noreturn)) void leave(int a)
{
    sink = leaf(a);
    longjmp(way_out, 1);
}

/* No return can be reached from anywhere in it. */
static NOINLINE __attribute__((noreturn)) void endless_loop(int a)
{
    for (int turn = 0;; turn++) {
        if (turn > a % 4)
            leave(turn);
        sink = conditional(a, turn) & 7;
    }
}

static NOINLINE void round_of(int a)
{
    static const uint8_t code[] = {0, 1, 2, 2, 1, 0, 3};
    int sum = indirect_tail_call(a) + indirect_tail_call_after_a_frame(a) + shrink_wrapped(a % 5);
    sum += conditional(a % 11, 7) + long_switch(a) % 16 + switch_in_a_leaf(a, 5) + interpret(code);
    sum += interpret_in_a_leaf(code) + threaded_tail_call(a);
    sum += (int)variadic(4, a, 1.5, 3, 2.5) + split_argument(a, (struct wide){{a}});
    sum += (int)floating(a, 2) % 16 + dynamic((size_t)a) + leaf_with_many_registers(&sink);
    sum += small_frame(a) + large_frame(a) + huge_frame(a) + realigned_frame(a);
    sink = (sum ^ divide((int64_t)a << 36, a * 1001)) & 7;
    if (leaves && setjmp(way_out) == 0)
        endless_loop(a);
    sink &= 7;
}

int main(void)
{
    for (int a = 0; a < 40; a++)
        round_of(a);
    return 0;
}
