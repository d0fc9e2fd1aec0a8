/* .gnu_debugdata: a small ELF file with the local symbols, packed by xz into a stripped one. */
#ifndef SYMBOLS_MINI_DEBUG_H
#define SYMBOLS_MINI_DEBUG_H

#include "symbols/elf_file.h"

/* Leaves `mini` closed if the module has none. */
fw_status mini_debug_open(const struct elf_file *module, struct elf_file *mini, fw_error *error);

#endif
