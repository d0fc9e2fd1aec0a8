/* Users' text, such as symbols, paths and thread names, made safe to show. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdio.h>

/* Writes valid UTF-8 without control characters: each other byte becomes \xNN. */
void text_print(FILE *out, const char *text);

/* The same as a string to free, or NULL if memory ran out. */
char *text_clean(const char *text);

#endif
