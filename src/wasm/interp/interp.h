/* The interpreter. Calls between interpreted functions use no native stack. */
#ifndef WASM_INTERP_INTERP_H
#define WASM_INTERP_INTERP_H

#include "wasm/runtime/instance.h"

/* Gives the engine its stack, and takes it back. False if memory ran out. */
bool interp_init(fw_wasm *engine);
void interp_deinit(fw_wasm *engine);

/* For fw_jit_attach. */
fw_interpreter interp_layout(const fw_wasm *engine);

/* Calls any function in the tier that it is in. The results replace the arguments. It may trap. */
void interp_call(const fw_wasm_function *function, uint64_t *values);

/* Finishes the frames of an exit, and gives the results of the outermost. A frame has a function's
 * index, the position of the instruction to run, and the locals and the operand stack. In all but
 * the innermost, that is a call whose arguments are gone. The instance follows the first frame's
 * values. It may trap. */
void interp_resume(const fw_exit *exit, uint64_t *results);

static inline fw_wasm_instance *interp_instance_of(const fw_exit *exit)
{
    return (fw_wasm_instance *)exit->frames->values[exit->frames->value_count - 1].bits;
}

#endif
