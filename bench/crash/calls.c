/* Prints the nanoseconds of an empty call, a phase, _setjmp, and a protected empty call. */
#include <framewright/crash.h>
#include <setjmp.h>
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 41, CALLS = 1000000, KINDS = 4 };

static __attribute__((noinline)) void empty(void *context)
{
    __asm__ volatile("" : : "r"(context) : "memory");
}

static __attribute__((noinline)) void call_empty(void)
{
    for (int i = 0; i < CALLS; i++)
        empty(NULL);
}

static __attribute__((noinline)) void enter_and_leave(void)
{
    for (int i = 0; i < CALLS; i++) {
        FW_PHASE("compiling", "rehash");
        __asm__ volatile("" : : : "memory");
    }
}

static __attribute__((noinline)) void set_jump(void)
{
    static jmp_buf landing;
    for (volatile int i = 0; i < CALLS / 4; i = i + 1) {
        (void)_setjmp(landing);
        (void)_setjmp(landing);
        (void)_setjmp(landing);
        (void)_setjmp(landing);
    }
}

static __attribute__((noinline)) void call_protected(void)
{
    for (int i = 0; i < CALLS; i++)
        fw_protected_call(empty, NULL, NULL, NULL);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(void)
{
    void (*const kinds[KINDS])(void) = {call_empty, enter_and_leave, set_jump, call_protected};
    for (int i = 0; i < ROUNDS * KINDS; i++) {
        double start = now();
        kinds[i % KINDS]();
        printf("%.3f%c", (now() - start) / CALLS, i % KINDS == KINDS - 1 ? '\n' : ' ');
    }
    return 0;
}
