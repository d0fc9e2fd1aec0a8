/* A cmocka fixture that gives each test a fresh fw_jit. */
#ifndef SUPPORT_WITH_JIT_H
#define SUPPORT_WITH_JIT_H

#include "assembler.h"
#include "test.h"

static fw_jit *jit;
static struct assembler a;

static inline int create_jit(void **state)
{
    (void)state;
    assembler_begin(&a);
    return (int)fw_jit_create(NULL, &jit, NULL);
}

static inline int destroy_jit(void **state)
{
    (void)state;
    fw_jit_destroy(jit);
    return 0;
}

#define JIT_TEST(name) cmocka_unit_test_setup_teardown(name, create_jit, destroy_jit)

/* The last argument of `call` is `&error`. */
#define assert_refused(call, status, text)                                                         \
    do {                                                                                           \
        fw_error error = {0};                                                                      \
        fw_status found = (call);                                                                  \
        if (found != (status) || !strstr(error.message, text))                                     \
            fail_msg("status %d, \"%s\"; wanted \"%s\"", found, error.message, text);              \
    } while (0)

/* Of the function around the address, or "". */
static inline const char *name_at(const void *address)
{
    fw_jit_frame frame;
    return fw_jit_lookup(address, &frame, 1) ? frame.function : "";
}

#endif
