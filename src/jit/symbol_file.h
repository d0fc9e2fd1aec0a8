/* An ELF file that tells a debugger about some functions: symbols, unwind tables and DWARF. */
#ifndef JIT_SYMBOL_FILE_H
#define JIT_SYMBOL_FILE_H

#include "jit/batch.h"

/* The functions are sorted by address. The result has failed if memory ran out. */
struct writer symbol_file_write(const fw_jit *jit, const function_pointer *functions, size_t count);

#endif
