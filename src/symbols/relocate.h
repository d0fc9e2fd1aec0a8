/* Makes an object file (.o) readable as if it had been linked. */
#ifndef SYMBOLS_RELOCATE_H
#define SYMBOLS_RELOCATE_H

#include "symbols/elf_file.h"

/* Gives each allocated section an address of its own, none of them 0. */
void relocate_place_sections(const struct elf_file *file);

/* After that: applies the relocations of the sections whose names `is_wanted` accepts. */
fw_status relocate_sections(const struct elf_file *file, bool (*is_wanted)(const char *name),
                            fw_error *error);

#endif
