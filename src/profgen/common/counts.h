/* Counts stay at the highest value rather than wrap. */
#ifndef PROFGEN_COMMON_COUNTS_H
#define PROFGEN_COMMON_COUNTS_H

#include <stdint.h>

static inline uint64_t count_sum(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static inline void count_add(uint64_t *count, uint64_t more)
{
    *count = count_sum(*count, more);
}

static inline uint64_t count_product(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

#endif
