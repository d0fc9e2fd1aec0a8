/* Reads an object file of either format, as far as that is the same on any host. */
#ifndef LOADER_READ_H
#define LOADER_READ_H

#include "loader/link_arch.h"

/* Afterwards each relocation has a known kind, and lies inside its section. Every field of Mach-O's
 * __eh_frame that depends on where the sections lie has one, too. */
fw_status object_read(struct relocatable *object, bool with_relocations,
                      const struct link_arch **arch);

#endif
