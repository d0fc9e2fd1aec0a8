/* Unpacking is most of the time that a few lookups take. libdeflate does it in under half the time
 * of libelf's zlib. */
#ifndef SYMBOLS_INFLATE_H
#define SYMBOLS_INFLATE_H

#include "symbols/elf_file.h"

/* Makes the file's compressed sections plain ones. One that is corrupt, of another kind or too
 * large for memory is left for libelf to report. */
void inflate_sections(struct elf_file *file);

#endif
