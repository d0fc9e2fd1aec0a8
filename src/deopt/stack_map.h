/* Reads version 3 of LLVM's stack map. docs/deopt.md says how a "deopt" bundle describes a frame.
 */
#ifndef DEOPT_STACK_MAP_H
#define DEOPT_STACK_MAP_H

#include "base/reader.h"
#include "deopt/states.h"

/* `section` is relocated, and lies at `file_offset`, from which errors count. The states' offsets
 * count from `base`. */
fw_status stack_map_read(struct bytes section, uint32_t file_offset, uint64_t base,
                         fw_states *states, fw_error *error);

#endif
