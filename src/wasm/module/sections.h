/* Reads the contents of each standard section into a module. */
#ifndef WASM_MODULE_SECTIONS_H
#define WASM_MODULE_SECTIONS_H

#include "wasm/module/decoder.h"

void wasm_read_section(struct wasm_module *module, enum wasm_section section,
                       struct wasm_decoder *decoder);

#endif
