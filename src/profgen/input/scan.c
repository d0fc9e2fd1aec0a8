#include "profgen/input/scan.h"

// clang-format off
const uint8_t hex_digits[256] = {
    ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
    ['A'] = 11, 12, 13, 14, 15, 16,
    ['a'] = 11, 12, 13, 14, 15, 16,
};
// clang-format on

const char *scan_decimal(const char *at, uint64_t *value)
{
    const char *start = at;
    for (*value = 0; at && *at >= '0' && *at <= '9'; at++) {
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *at - '0', value))
            return NULL;
    }
    return at == start ? NULL : at;
}
