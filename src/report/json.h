/* What the JSON writers share. A table is an object with one array for each column.
 *
 * Jansson turns a failed allocation into a NULL value, which every later call refuses, so checking
 * the last call is enough. */
#ifndef REPORT_JSON_H
#define REPORT_JSON_H

#include <jansson.h>

#include "report/profile.h"

/* `columns` ends with NULL. */
json_t *table_create(const char *const *columns);
#define TABLE_OF(...) table_create((const char *const[]){__VA_ARGS__, NULL})

/* Takes a value for each column, in their order. Returns the row's index, or NO_INDEX. */
uint32_t table_append(json_t *table, json_t *const *values, size_t count);
#define TABLE_ADD(table, ...)                                                                      \
    table_append(table, (json_t *const[]){__VA_ARGS__},                                            \
                 sizeof((json_t *const[]){__VA_ARGS__}) / sizeof(json_t *))

json_t *json_of_address(uint64_t value);

static inline json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)count);
}

static inline json_t *json_index(uint32_t index)
{
    return index == NO_INDEX ? json_null() : json_integer(index);
}

static inline json_t *json_text(const struct profile *profile, uint32_t text)
{
    return json_string(profile_text(profile, text));
}

#endif
