/* From an address in an executable or library to its function, file, line and inlined calls.
 *
 * In libframewright-symbols. Nothing here is signal-safe. One thread uses a handle at a time;
 * different handles are independent. */
#ifndef FRAMEWRIGHT_SYMBOLS_H
#define FRAMEWRIGHT_SYMBOLS_H

#include <framewright/status.h>

typedef struct fw_symbols fw_symbols;

typedef enum fw_symbols_flags {
    /* Leave C++ and Rust names as the linker sees them. */
    FW_SYMBOLS_MANGLED = 1 << 0,
    /* Name functions for a person: of several names for one address the plainest (`malloc`, not
     * `__libc_malloc`), no symbol version or Rust hash, and `name@plt` for a PLT stub. */
    FW_SYMBOLS_PLAIN_NAMES = 1 << 1,
} fw_symbols_flags;

typedef struct fw_symbols_options {
    size_t size;    /* sizeof(fw_symbols_options) */
    unsigned flags; /* a set of fw_symbols_flags */
    /* The wanted build ID, if any. A file with another is not used. If the file at the path is
     * missing or has another, the ID may still lead to a copy or a debug file elsewhere. */
    const uint8_t *build_id;
    size_t build_id_size;
    /* Searched before /usr/lib/debug, by build ID and by file name. NULL, or ends with NULL. */
    const char *const *debug_dirs;
    /* Told of what makes results poorer without failing them, such as a debug file that does not
     * match, and of a wait for a debuginfod server while that lasts. May be NULL. */
    void (*warn)(void *context, const char *message);
    void *context;
} fw_symbols_options;

/* A function at an address. Later versions may add fields at the end. */
typedef struct fw_source_frame {
    const struct fw_source_frame *inlined_into; /* NULL for the outermost */
    const char *function;                       /* NULL if no symbol's extent holds the address */
    const char *file;                           /* NULL if unknown; so is a number that is 0 */
    uint32_t line;
    uint32_t column;
    uint32_t discriminator;
    uint32_t function_line; /* where the function is declared */
    const char *function_file;
    uint64_t function_address;
} fw_source_frame;

/* Opens an ELF file and finds its debug information. `options` may be NULL. Its contents are
 * copied, except what `context` points at. It also reads the DWARF in a WebAssembly module, whose
 * addresses count from the contents of its code section. */
FW_API fw_status fw_symbols_create(const char *path, const fw_symbols_options *options,
                                   fw_symbols **symbols, fw_error *error);

/* The same for a copy of an ELF image in memory, such as the vDSO. `name` is for messages. */
FW_API fw_status fw_symbols_create_from_image(const char *name, const void *bytes, size_t size,
                                              const fw_symbols_options *options,
                                              fw_symbols **symbols, fw_error *error);

FW_API void fw_symbols_destroy(fw_symbols *symbols);

/* Gives the innermost frame at `address`, which is as the file has it: the address in memory less
 * the load bias. For a return address, pass the address before it. There is always one frame, even
 * if nothing is known. The frames and their strings last until the next call on the handle. */
FW_API fw_status fw_symbols_lookup(fw_symbols *symbols, uint64_t address,
                                   const fw_source_frame **frame, fw_error *error);

#endif
