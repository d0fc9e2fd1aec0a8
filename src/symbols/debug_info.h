/* Source frames from DWARF. A unit is read when an address first falls into it. */
#ifndef SYMBOLS_DEBUG_INFO_H
#define SYMBOLS_DEBUG_INFO_H

#include <framewright/symbols.h>

#include "symbols/elf_file.h"

struct debug_info;

/* Sets `*info` to NULL, with a warning, if the file's DWARF is of no use. Both arguments must
 * outlive it. Fails only if memory ran out, as the lookup does. */
fw_status debug_info_create(struct elf_file *file, const fw_symbols_options *options,
                            struct debug_info **info);
void debug_info_destroy(struct debug_info *info);

/* The frames from the innermost, not yet linked. They last until the next call; there may be none.
 */
fw_status debug_info_lookup(struct debug_info *info, uint64_t address, fw_source_frame **frames,
                            size_t *count);

#endif
