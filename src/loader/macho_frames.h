/* Mach-O's __eh_frame gives the distances to a function and to its LSDA without relocations, as if
 * the sections never moved apart. */
#ifndef LOADER_MACHO_FRAMES_H
#define LOADER_MACHO_FRAMES_H

#include "loader/link_arch.h"

/* Appends the missing relocations. Those that the section has are the object's from `first` on.
 * What is corrupt in it is left for the validator to name. */
fw_status macho_relocate_frames(struct relocatable *object, const struct link_arch *arch,
                                uint32_t section, size_t first);

#endif
