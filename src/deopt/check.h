/* Checks a unit's states against its published code, and encodes them. */
#ifndef DEOPT_CHECK_H
#define DEOPT_CHECK_H

#include "deopt/runtime.h"

/* `functions` are as they were given to fw_jit_publish, if they were. */
fw_status check_states(fw_unit *unit, const fw_states *states, const fw_function *functions,
                       size_t count, fw_error *error);

bool code_follows_call(uint64_t pc);

#endif
