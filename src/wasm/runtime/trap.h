/* A trap records the stack, and leaves by longjmp. The frames that it passes own nothing. */
#ifndef WASM_RUNTIME_TRAP_H
#define WASM_RUNTIME_TRAP_H

#include "wasm/runtime/instance.h"

/* Gives FW_ERROR_TRAP if `body` traps. Calls nest, and an exception may leave them. */
fw_status wasm_try(fw_wasm *engine, void (*body)(void *argument), void *argument, fw_error *error);

_Noreturn void wasm_trap(fw_wasm_instance *instance, fw_wasm_cause cause);
_Noreturn void wasm_trap_with(fw_wasm *engine, fw_wasm_cause cause, const char *message);
_Noreturn void wasm_exit(fw_wasm_instance *instance, uint32_t code);

#endif
