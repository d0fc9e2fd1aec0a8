/* Names for PLT stubs, which no symbol table has. */
#ifndef SYMBOLS_PLT_H
#define SYMBOLS_PLT_H

#include "symbols/symbol_table.h"

/* Adds to `stubs` a symbol with the callee's name for each stub of `file`. `functions` names the
 * callees that are chosen at run time (IFUNC). False if memory ran out. */
bool plt_add_stubs(struct symbol_table *stubs, const struct elf_file *file,
                   const struct symbol_table *functions);

#endif
