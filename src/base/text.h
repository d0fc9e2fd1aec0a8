/* Users' text, such as symbols, paths and thread names, made safe to show. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdio.h>

#include "base/writer.h"

/* Skips the mark that some editors put at the start of a UTF-8 file. */
static inline char *text_after_byte_order_mark(char *text)
{
    const char mark[] = "\xef\xbb\xbf";
    return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

/* The length of the printable character that starts `text`, or 0. Signal-safe. */
size_t text_printable_length(struct bytes bytes);

/* As text_print. Signal-safe. */
void text_write(struct writer *out, struct bytes text);

/* Writes valid UTF-8 without control characters: each other byte becomes \xNN. */
void text_print(FILE *out, const char *text);

/* The same as a string to free, or NULL if memory ran out. */
char *text_clean(const char *text);

#endif
