/* WASI preview 1. The kernel keeps paths inside the folders that an instance was given. */
#ifndef WASM_WASI_WASI_H
#define WASM_WASI_WASI_H

#include "wasm/runtime/link.h"

fw_status wasi_create(const fw_wasi_options *options, struct wasi **wasi, fw_error *error);
void wasi_destroy(struct wasi *wasi);

wasm_provider wasi_provide;

/* From now on, a guest that is about to change anything in its folders exits instead, and that sets
 * `*has_tried`. */
void wasi_forbid_changes(fw_wasm *engine, bool *has_tried);

#endif
