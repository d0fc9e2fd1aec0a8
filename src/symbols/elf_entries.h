/* The entries of symbol tables and relocation sections. */
#ifndef SYMBOLS_ELF_ENTRIES_H
#define SYMBOLS_ELF_ENTRIES_H

#include "symbols/elf_file.h"

/* A symbol table with the sections of its symbols. */
struct elf_symbols {
    const struct elf_file *file;
    Elf_Data *entries, *extended_indices;
    size_t count, strings;
};

struct elf_symbol {
    GElf_Sym entry;
    const char *name;  /* never NULL */
    uint64_t address;  /* in an object file, where its section has been placed */
    GElf_Shdr section; /* zeroes if it is in none */
};

/* An unreadable table is an empty one. */
struct elf_symbols elf_symbols_of(const struct elf_file *file, Elf_Scn *table);
bool elf_symbols_get(const struct elf_symbols *symbols, size_t index, struct elf_symbol *symbol);

/* Entry `index` of a section of either type, REL or RELA. False past the last. */
bool elf_relocation_get(Elf_Data *entries, size_t index, GElf_Rela *relocation);

#endif
