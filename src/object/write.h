/* Writes small ELF files of this process's class, for tools that read them from memory. */
#ifndef OBJECT_WRITE_H
#define OBJECT_WRITE_H

#include <link.h>

#include "base/writer.h"

/* With no segments and no sections. */
ElfW(Ehdr) elf_native_header(uint16_t type, uint16_t machine);

/* The contents of each section are written to `file` between two calls. */
struct elf_writer {
    struct writer file, headers, names;
    size_t section_start;
};

void elf_writer_init(struct elf_writer *elf);

/* Makes what has been written since the last call a section, and returns its index. The offset, and
 * the size of one with contents, are filled in. */
uint32_t elf_writer_add(struct elf_writer *elf, const char *name, ElfW(Shdr) header);

/* For contents that lie anywhere in what has been written: the header says where. */
uint32_t elf_writer_add_written(struct elf_writer *elf, const char *name, ElfW(Shdr) header);

/* Frees all but the file, which is returned. */
struct writer elf_writer_finish(struct elf_writer *elf, uint16_t type, uint16_t machine);

#endif
