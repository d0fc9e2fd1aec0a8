/* Users' text, such as symbols, paths and thread names, made safe to show. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdio.h>

#include "base/writer.h"

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Skips the mark that some editors put at the start of a UTF-8 file. */
static inline char *text_after_byte_order_mark(char *text)
{
    const char mark[] = "\xef\xbb\xbf";
    return text_starts_with(text, mark) ? text + strlen(mark) : text;
}

/* The length of the UTF-8 character that starts the bytes, or 0. The second also gives 0 for a
 * control character. Signal-safe. */
size_t text_character_length(struct bytes bytes);
size_t text_printable_length(struct bytes bytes);

/* The length of its start of at most `max` bytes that ends between two characters. Signal-safe. */
size_t text_fitting_length(const char *text, size_t max);

/* As text_print. Signal-safe. */
void text_write(struct writer *out, struct bytes text);

/* Writes valid UTF-8 without control characters: each other byte becomes \xNN. */
void text_print(FILE *out, const char *text);
void text_print_bytes(FILE *out, struct bytes text);

/* The same as a string to free, or NULL if memory ran out. */
char *text_clean(const char *text);

#endif
