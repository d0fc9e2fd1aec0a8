#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(fw_error *error, uint64_t offset, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->offset = offset;
}

void error_set_errno(fw_error *error, const char *format, ...)
{
    int cause = errno;
    char place[sizeof error->message - 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    error_set(error, FW_NO_OFFSET, "%s: %s", place, strerror(cause));
}

void error_prefix(fw_error *error, const char *format, ...)
{
    if (!error)
        return;
    fw_error cause = *error;
    char place[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    error_set(error, cause.offset, "%s: %s", place, cause.message);
}

static bool is_zero(const uint8_t *bytes, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++) {
        if (bytes[i] != 0)
            return false;
    }
    return true;
}

fw_status options_copy(const void *given, void *options, size_t size, fw_error *error)
{
    memset(options, 0, size);
    if (!given)
        return FW_OK;
    size_t given_size;
    memcpy(&given_size, given, sizeof given_size);
    /* Every version of every options struct has at least a word after its size. */
    if (given_size == 0 && !is_zero(given, 0, 2 * sizeof given_size))
        return FAIL(error, FW_ERROR_ARGUMENT, "options are given, but their `size` is not set");
    if (!is_zero(given, size, given_size))
        return FAIL(error, FW_ERROR_UNSUPPORTED, "an option of a later version is set");
    memcpy(options, given, MIN(given_size, size));
    return FW_OK;
}
