/* Finds the files that belong to a module: a copy of it, its debug file, and dwz's shared file.
 * A file is taken only if its build ID, or for want of one its checksum, is the right one. */
#ifndef SYMBOLS_LOCATE_H
#define SYMBOLS_LOCATE_H

#include <framewright/symbols.h>

#include "symbols/elf_file.h"

/* Each leaves `found` closed if there is none, and fails only if memory ran out. */
fw_status locate_copy(const fw_symbols_options *options, const char *path, struct elf_file *found);
fw_status locate_debug_file(const fw_symbols_options *options, const struct elf_file *module,
                            struct elf_file *found);

/* Sets `*name` to that of the shared file that `debug` needs, or NULL if it needs none. */
fw_status locate_shared_file(const fw_symbols_options *options, const struct elf_file *debug,
                             const char **name, struct elf_file *found);

#endif
