/* Words and numbers in a line of text. A line ends with '\n', which stops each of these. */
#ifndef PROFGEN_INPUT_SCAN_H
#define PROFGEN_INPUT_SCAN_H

#include "base/reader.h"

/* For each hexadecimal digit, its value plus 1. */
extern const uint8_t hex_digits[256];

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static inline const char *skip_blanks(const char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

static inline const char *skip_word(const char *at)
{
    while ((uint8_t)*at > ' ')
        at++;
    return at;
}

static inline bool has_hex_prefix(const char *at)
{
    return at[0] == '0' && (at[1] | 0x20) == 'x';
}

/* Each returns the end of the number, or NULL if there is none or it needs over 64 bits. They pass
 * on an `at` of NULL, as scan_text does. */
static ALWAYS_INLINE const char *scan_hex(const char *at, uint64_t *value)
{
    if (!at)
        return NULL;
    const char *start = has_hex_prefix(at) ? at + 2 : at;
    uint64_t number = 0;
    for (at = start; hex_digits[(uint8_t)*at]; at++)
        number = (number << 4) + hex_digits[(uint8_t)*at] - 1;
    *value = number;
    return at > start && at - start <= 16 ? at : NULL;
}

const char *scan_decimal(const char *at, uint64_t *value);

/* The end of `text`, if that is what stands at `at`. */
static inline const char *scan_text(const char *at, const char *text)
{
    for (; at && *text; text++)
        at = *at == *text ? at + 1 : NULL;
    return at;
}

static inline struct bytes text_between(const char *start, const char *end)
{
    return (struct bytes){(const uint8_t *)start, (size_t)(end - start)};
}

static inline const char *trim_end(const char *start, const char *end)
{
    while (end > start && is_blank(end[-1]))
        end--;
    return end;
}

#endif
