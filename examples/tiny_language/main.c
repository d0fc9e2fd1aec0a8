/* Prints factorials. From 21 on they overflow in an inlined call, and the interpreter takes over.
 *
 *   tiny_language recurse      runs a function that the compiler fails on
 *   tiny_language replay DUMP  repeats that compilation
 *   tiny_language bisect       lets the compiler drop guards, and finds the one that mattered */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "language.h"

enum { TOLERATED_EXITS = 2 };

struct function functions[FUNCTION_COUNT] = {
    /* factorial(n, product): for (i = 1; !(n < i); i++) product = times(product, i) */
    [FACTORIAL] = {"factorial",
                   {{PUSH, 1},
                    {STORE, 2},
                    {LOAD, 0},
                    {LOAD, 2},
                    {JUMP_IF_LESS, 14},
                    {LOAD, 1},
                    {LOAD, 2},
                    {CALL, TIMES},
                    {STORE, 1},
                    {LOAD, 2},
                    {PUSH, 1},
                    {ADD, 0},
                    {STORE, 2},
                    {JUMP, 2},
                    {LOAD, 1},
                    {RETURN, 0}}},
    [TIMES] = {"times", {{LOAD, 0}, {LOAD, 1}, {MULTIPLY, 0}, {RETURN, 0}}},
    /* triangle(n, sum): if (0 < n) sum = triangle(n - 1, sum + n) */
    // clang-format off
    [TRIANGLE] = {"triangle", {{LOAD, 0}, {PUSH, 1}, {JUMP_IF_LESS, 11}, {LOAD, 0}, {PUSH, -1},
                               {ADD, 0}, {LOAD, 1}, {LOAD, 0}, {ADD, 0}, {CALL, TRIANGLE},
                               {STORE, 1}, {LOAD, 1}, {RETURN, 0}}},
    // clang-format on
};

fw_jit *jit;
fw_deopt *deopt;
fw_steps *steps;
bool is_reckless, is_traced;

/* Each frame but the innermost is at a call, whose result it gets. */
static fw_exit_end resume(void *context, fw_exit *exit)
{
    (void)context;
    struct function *outermost = &functions[exit->frames[0].function];
    if (exit->count == TOLERATED_EXITS) {
        printf("  %s keeps overflowing, and is invalidated\n", outermost->name);
        outermost->compiled = NULL;
        MUST(fw_unit_invalidate(exit->unit, &error));
    }
    struct value result = {0};
    for (size_t i = exit->frame_count; i-- > 0;) {
        const fw_exit_frame *rebuilt = &exit->frames[i];
        struct frame frame = {&functions[rebuilt->function], rebuilt->position,
                              .count = rebuilt->value_count};
        for (uint32_t j = 0; j < frame.count; j++)
            frame.values[j].integer = rebuilt->values[j].i64;
        if (i + 1 < exit->frame_count) {
            frame.values[frame.count++] = result;
            frame.position++;
        }
        result = interpret(&frame);
    }
    memcpy(exit->result.integer, &result, sizeof result);
    return FW_EXIT_DONE;
}

static void fail(void *context, fw_exit *exit, fw_status status, const fw_error *error)
{
    (void)context, (void)exit, (void)status;
    errx(1, "%s", error->message);
}

static void release(void *code)
{
    MUST(fw_jit_release(jit, code, &error));
}

static struct value call_with(unsigned function, int64_t left, int64_t right)
{
    return call(&functions[function], (struct value){.integer = left},
                (struct value){.integer = right});
}

static void print_factorials(fw_deopt_thread *thread)
{
    for (int n = 16; n <= 23; n++) {
        struct value result = call_with(FACTORIAL, n, 1);
        if (result.is_real)
            printf("%d! = %.10g\n", n, result.real);
        else
            printf("%d! = %" PRId64 "\n", n, result.integer);
        fw_deopt_safepoint(thread);
    }
}

static bool overflows_rightly(void *context)
{
    (void)context;
    for (int n = 0; n < 3; n++)
        call_with(FACTORIAL, 0, 1);
    return call_with(FACTORIAL, 21, 1).is_real;
}

static void bisect(void)
{
    fw_culprit culprit;
    is_reckless = true;
    MUST(fw_steps_create(UINT64_MAX, &steps, &error));
    MUST(fw_steps_bisect(steps, overflows_rightly, NULL, 10, &culprit, &error));
    printf("step %" PRIu64 " of %" PRIu64 ": %s\n", culprit.step, culprit.total,
           culprit.description);
    fw_steps_destroy(steps);
}

int main(int argc, char **argv)
{
    static const char *const reasons[] = {"invalidated", [REASON_OVERFLOW] = "overflow", NULL};
    fw_deopt_options options = {sizeof options, resume, fail, .release = release,
                                .reason_names = reasons};
    fw_deopt_thread *thread;
    if (argc == 3 && strcmp(argv[1], "replay") == 0)
        return replay(argv[2]);
    MUST(fw_jit_create(NULL, &jit, &error));
    MUST(fw_deopt_create(jit, &options, &deopt, &error));
    MUST(fw_deopt_attach(deopt, NULL, &thread, &error));
    if (argc == 1)
        print_factorials(thread);
    else if (strcmp(argv[1], "recurse") == 0)
        printf("1 + ... + 100 = %" PRId64 "\n", call_with(TRIANGLE, 100, 0).integer);
    else if (strcmp(argv[1], "bisect") == 0)
        bisect();
    else
        errx(2, "usage: tiny_language [recurse | replay DUMP | bisect]");
    fw_deopt_detach(thread);
    fw_deopt_destroy(deopt);
    fw_jit_destroy(jit);
    return 0;
}
