#ifndef LOADER_X86_64_MACHO_H
#define LOADER_X86_64_MACHO_H

#include "object/relocatable.h"

/* See `read_macho_relocations` in link_arch.h. */
fw_status x86_64_read_macho_relocations(struct relocatable *object, uint32_t section);

#endif
