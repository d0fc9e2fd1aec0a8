/* Symbols by address. All zeroes is an empty table. */
#ifndef SYMBOLS_SYMBOL_TABLE_H
#define SYMBOLS_SYMBOL_TABLE_H

#include "symbols/elf_file.h"
#include "symbols/range_map.h"

struct symbol {
    uint64_t start, size;
    uint64_t limit; /* the end of its section */
    const char *name;
    const char *shown_name; /* NULL until it is first wanted */
    const char *file;       /* of a local symbol, or NULL */
    uint32_t rank;          /* of several at one address, the highest is shown */
    bool is_export;         /* its table lacks the local symbols */
};

struct symbol_table {
    VECTOR(struct symbol) symbols;
    struct range_map map;
    bool prefers_plain_names; /* otherwise the choice among aliases is llvm-symbolizer's */
};

/* Adds .symtab, or else .dynsym. The file must outlive the table. False if memory ran out. */
bool symbol_table_add_file(struct symbol_table *table, const struct elf_file *file);
bool symbol_table_finish(struct symbol_table *table);

/* A symbol without a size counts up to the next one; the caller may know better. NULL if none. */
struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

void symbol_table_deinit(struct symbol_table *table);

#endif
