/* Lets the check read a Mach-O object as the ELF file that it would be. */
#ifndef CHECK_MACHO_H
#define CHECK_MACHO_H

#include <framewright/status.h>

#include "base/writer.h"

/* The result is an object file with addresses and no relocations. Its sections keep their names and
 * their offsets. `*elf` needs writer_deinit either way. */
fw_status macho_as_elf(const char *name, struct bytes contents, struct writer *elf,
                       fw_error *error);

#endif
