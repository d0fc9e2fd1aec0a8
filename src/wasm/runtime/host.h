/* Values and calls that cross between the host and a guest. */
#ifndef WASM_RUNTIME_HOST_H
#define WASM_RUNTIME_HOST_H

#include "wasm/runtime/instance.h"

/* It may trap. */
void wasm_call_host(const fw_wasm_function *function, uint64_t *values);

/* Clears what the host may have left above values of 32 bits. */
void wasm_narrow(uint64_t *values, const char *types, uint32_t count);

#endif
