/* Filling an fw_error. Not signal-safe: see `struct fault` for that. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <framewright/status.h>

#include "base/compiler.h"

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        fw_status try_status = (call);                                                             \
        if (try_status != FW_OK)                                                                   \
            return try_status;                                                                     \
    } while (0)

PRINTF_LIKE(3, 4) void error_set(fw_error *error, uint64_t offset, const char *format, ...);

/* Appends the text of errno. */
PRINTF_LIKE(2, 3) void error_set_errno(fw_error *error, const char *format, ...);

/* Each fills `error`, which may be NULL, and yields the status to return. */
#define FAIL(error, status, ...) (error_set(error, FW_NO_OFFSET, __VA_ARGS__), status)
#define FAIL_AT(error, offset, ...) (error_set(error, offset, __VA_ARGS__), FW_ERROR_FORMAT)
#define FAIL_ERRNO(error, ...) (error_set_errno(error, __VA_ARGS__), FW_ERROR_SYSTEM)
#define FAIL_MEMORY(error) FAIL(error, FW_ERROR_MEMORY, "out of memory")

/* Puts a place before the message of an error that has been filled, and a colon between. */
PRINTF_LIKE(2, 3) void error_prefix(fw_error *error, const char *format, ...);

/* Copies a caller's options struct, which starts with its size and may be NULL, older or newer. */
fw_status options_copy(const void *given, void *options, size_t size, fw_error *error);

#endif
