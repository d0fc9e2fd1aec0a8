/* From a linker's name to the name that is shown. */
#ifndef SYMBOLS_NAMES_H
#define SYMBOLS_NAMES_H

#include "base/arena.h"

/* Longer names stay mangled: the demangler takes stack in proportion to the length. */
enum { MAX_MANGLED_SIZE = 4096, MAX_DEMANGLED_SIZE = 1 << 18 };

/* `flags` is a set of fw_symbols_flags. The result is `name` or lies in the arena; it is NULL if
 * memory ran out. */
const char *name_to_show(struct arena *arena, const char *name, unsigned flags);

/* The plain form of a name that a JIT or a loaded object has given, in which "@" starts no version.
 */
const char *name_of_published(struct arena *arena, const char *name);

/* Of several names for one address, a person knows the one with the lowest result best. */
unsigned name_obscurity(const char *name);

#endif
