/* cmocka, with the headers that it expects before it. */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/reader.h"

/* A struct bytes of the arguments. */
#define BYTES(...) {(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})}

/* Names the failed case of a table. */
#define assert_case(condition, index)                                                              \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("case %zu: %s", (size_t)(index), #condition);                                 \
    } while (0)

#endif
