/* The instructions that work on whole memories and tables, for both tiers. */
#ifndef WASM_RUNTIME_HELPERS_H
#define WASM_RUNTIME_HELPERS_H

#include "wasm/runtime/instance.h"

extern wasm_helper *const wasm_helpers[WASM_HELPER_COUNT];

/* False past its maximum, or if the system refuses. */
bool wasm_memory_grow(struct wasm_memory *memory, uint64_t pages);

#endif
