/* Asks the dynamic linker what is loaded where, without its lock. Signal-safe. */
#ifndef CODEMAP_LINKER_H
#define CODEMAP_LINKER_H

#include "codemap/local_memory.h"
#include "object/elf.h"

enum { MAX_LIBRARIES = 1 << 14 };

struct linker_entry {
    enum { LOADED_PROGRAM, LOADED_VDSO, LOADED_LIBRARY } kind;
    uint64_t name_field; /* where the pointer to a library's path lies; read it with care */
    bool is_permanent;   /* it cannot be unloaded */
};

/* Finds the module around `address`. `thorough` adds a slow search for a library that dlopen has
 * mapped and not yet announced, where only its IFUNC resolvers run. */
bool linker_find(struct local_memory *memory, uint64_t address, bool thorough,
                 struct elf_image *image, struct linker_entry *entry);

/* Goes through the linker's list. `*entry` starts at 0. Gives an address in the next module, or 0.
 */
uint64_t linker_next(struct local_memory *memory, uint64_t *entry);

/* Whether the page at `start` can be read, given that a module once started there. */
bool linker_header_is_mapped(struct local_memory *memory, uint64_t start);

#endif
