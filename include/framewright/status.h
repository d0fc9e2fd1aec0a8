/* Results and errors, shared by every Framewright header.
 *
 * A program that is built against one version runs with every later one. For that:
 * - Set the `size` of a struct that has one, and zero the rest that you do not use.
 * - Where a struct says that fields may be added, do not copy it or take its size.
 * - Any other struct is final. Any enum may get more values. */
#ifndef FRAMEWRIGHT_STATUS_H
#define FRAMEWRIGHT_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define FW_API extern "C" __attribute__((visibility("default")))
#else
#define FW_API __attribute__((visibility("default")))
#endif

/* Treat any but FW_OK as a failure. */
typedef enum fw_status {
    FW_OK = 0,
    FW_ERROR_ARGUMENT,    /* the call breaks its contract */
    FW_ERROR_MEMORY,      /* an allocation failed */
    FW_ERROR_SYSTEM,      /* the system refused: a file, a timer, a thread */
    FW_ERROR_FORMAT,      /* the input is corrupt */
    FW_ERROR_UNSUPPORTED, /* the input is valid, but uses something that this version lacks */
    FW_ERROR_MISMATCH,    /* two things do not belong together: build IDs, types, runs */
    FW_ERROR_BUSY,        /* it is in use, or as many exist as may */
    FW_ERROR_UNDEFINED,   /* nobody defines a symbol or an import that is used */
    FW_ERROR_FAULT,       /* the function of a protected call faulted */
    FW_ERROR_INVALIDATED, /* a kernel has been invalidated, so launch another */
    FW_ERROR_TRAP,        /* a WebAssembly program has trapped or exited */
} fw_status;

#define FW_NO_OFFSET UINT64_MAX

/* Filled by a call that fails. Every call accepts NULL in its place. */
typedef struct fw_error {
    uint64_t offset;   /* of the offending byte in the input, or FW_NO_OFFSET */
    char message[504]; /* one line: the file, the place and the cause */
} fw_error;

#endif
