/* The handle behind <framewright/symbols.h>. */
#ifndef SYMBOLS_SYMBOLS_H
#define SYMBOLS_SYMBOLS_H

#include "codemap/file_module.h"
#include "symbols/debug_info.h"
#include "symbols/symbol_table.h"

struct fw_symbols {
    fw_symbols_options options; /* without what its pointers led to */
    struct elf_file module, debug, mini;
    bool is_moved;                 /* it is an object file, and has been given addresses */
    struct debug_info *debug_info; /* or NULL */
    struct file_module unwind;
    struct symbol_table first;  /* these name a function in preference to DWARF */
    struct symbol_table second; /* these only where DWARF does not */
    struct symbol_table stubs;
    struct arena names;
    fw_source_frame bare_frame;
};

/* As fw_symbols_create for the module `name`, whose file is opened at `path`. */
fw_status symbols_create_as(const char *name, const char *path, const fw_symbols_options *options,
                            fw_symbols **symbols, fw_error *error);

/* The symbol that outranks DWARF at an address, or NULL; and its start, counted as the address is.
 * Fails only if memory ran out. */
fw_status symbols_find(fw_symbols *symbols, uint64_t address, const struct symbol **symbol,
                       uint64_t *start);

/* Where the function around an address starts, as far as anything but symbols tells. */
uint64_t symbols_function_start(fw_symbols *symbols, uint64_t address);

#endif
