/* Sixteen characters at a time. That many must be readable at each position, whatever they are. */
#ifndef PROFGEN_INPUT_WIDE_SCAN_H
#define PROFGEN_INPUT_WIDE_SCAN_H

#include "base/reader.h"

enum { WIDE_SIZE = 16 };

typedef int8_t wide __attribute__((vector_size(WIDE_SIZE)));
typedef uint8_t wide_unsigned __attribute__((vector_size(WIDE_SIZE)));
typedef uint16_t wide_pairs __attribute__((vector_size(WIDE_SIZE)));
typedef uint64_t wide_halves __attribute__((vector_size(WIDE_SIZE)));
typedef uint8_t eight_bytes __attribute__((vector_size(8)));

static ALWAYS_INLINE wide wide_at(const char *at)
{
    wide text;
    memcpy(&text, at, sizeof text);
    return text;
}

/* A bit for each result of a comparison. The compilers' vectors have no operator for this. */
static ALWAYS_INLINE uint32_t wide_bits(wide truths)
{
#ifdef __SSE2__
    typedef char chars __attribute__((vector_size(WIDE_SIZE)));
    return (uint32_t)__builtin_ia32_pmovmskb128((chars)truths);
#else
    wide_halves tops = ((wide_halves)truths & 0x8080808080808080) * 0x0002040810204081 >> 56;
    return (uint32_t)(tops[0] | tops[1] << 8);
#endif
}

/* A bit for each of 64 characters: whether it is a space. */
static ALWAYS_INLINE uint64_t spaces_at(const char *at)
{
    return wide_bits(wide_at(at) == ' ') | wide_bits(wide_at(at + 16) == ' ') << 16 |
           (uint64_t)wide_bits(wide_at(at + 32) == ' ') << 32 |
           (uint64_t)wide_bits(wide_at(at + 48) == ' ') << 48;
}

static ALWAYS_INLINE wide wide_between(wide text, uint8_t first, uint8_t last)
{
    return (wide)((wide_unsigned)text + (uint8_t)(0x80 - first)) < (int8_t)(last - first - 0x7f);
}

/* The characters as one number, in which all but lower-case hexadecimal digits count as 0.
 * `*digits` gets a bit for each of those. */
static ALWAYS_INLINE uint64_t wide_hex(wide text, uint32_t *digits)
{
    wide is_letter = wide_between(text, 'a', 'f');
    wide is_digit = wide_between(text, '0', '9') | is_letter;
    wide_pairs nibbles = (wide_pairs)(((text & 0xf) + (is_letter & 9)) & is_digit);
    *digits = wide_bits(is_digit);
    return __builtin_bswap64(
        (uint64_t)__builtin_convertvector(nibbles << 4 | nibbles >> 8, eight_bytes));
}

/* The number of digits at `at`, up to 16. If there are any, `*value` gets theirs. */
static ALWAYS_INLINE size_t wide_scan_hex(const char *at, uint64_t *value)
{
    uint32_t digits;
    uint64_t all = wide_hex(wide_at(at), &digits);
    size_t length = (size_t)__builtin_ctz(~digits);
    *value = all >> (-4 * length & 63);
    return length;
}

#endif
