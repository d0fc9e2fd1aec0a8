/* Makes an object file (.o) readable as if it had been linked. */
#ifndef SYMBOLS_RELOCATE_H
#define SYMBOLS_RELOCATE_H

#include "symbols/elf_file.h"

/* Whether a JIT has written the addresses of its code into its headers. */
bool relocate_is_placed(const struct elf_file *file);

/* Gives each allocated section an address of its own, none of them 0. */
void relocate_place_sections(const struct elf_file *file);

/* Once it is placed: applies the relocations of the sections whose names `is_wanted` accepts. */
fw_status relocate_sections(const struct elf_file *file, bool (*is_wanted)(const char *name),
                            fw_error *error);

#endif
