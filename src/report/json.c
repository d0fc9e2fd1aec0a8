#include "report/json.h"

#include <inttypes.h>

json_t *table_create(const char *const *columns)
{
    json_t *table = json_object();
    int failed = 0;
    for (; *columns; columns++)
        failed |= json_object_set_new(table, *columns, json_array());
    if (failed | json_object_set_new(table, "length", json_integer(0))) {
        json_decref(table);
        return NULL;
    }
    return table;
}

uint32_t table_append(json_t *table, json_t *const *values, size_t count)
{
    /* An object keeps the order of its keys, so the length follows the columns. */
    void *column = json_object_iter(table);
    int failed = 0;
    for (size_t i = 0; i < count; i++) {
        failed |= json_array_append_new(json_object_iter_value(column), values[i]);
        column = json_object_iter_next(table, column);
    }
    json_t *length = json_object_iter_value(column);
    json_int_t row = json_integer_value(length);
    return failed | json_integer_set(length, row + 1) ? NO_INDEX : (uint32_t)row;
}

json_t *json_of_address(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}
