/* Checks the types in function bodies, and measures them. */
#ifndef WASM_MODULE_VALIDATE_H
#define WASM_MODULE_VALIDATE_H

#include "wasm/module/decoder.h"

/* All zeroes is an unused one. It is kept by whoever catches the failure. */
struct wasm_validator {
    char *locals, *stack;
    VECTOR(struct wasm_scope) scopes;
};

void wasm_validate(struct wasm_validator *validator, struct wasm_module *module,
                   struct wasm_failure *failure);
void wasm_validator_deinit(struct wasm_validator *validator);

#endif
