/* Binds an instance's imports to what has been offered. */
#ifndef WASM_RUNTIME_LINK_H
#define WASM_RUNTIME_LINK_H

#include "wasm/runtime/instance.h"

/* What an import may be bound to: a host function, or else the export of an instance. */
struct wasm_external {
    const struct wasm_host *host;
    const char *signature;
    fw_wasm_instance *instance;
    uint32_t export;
};

enum { WASM_PROVIDED_SIGNATURE_SIZE = 16 };

/* Asked about the imports for which there is no offer. NULL if it has none either. */
typedef const struct wasm_host *wasm_provider(const struct wasm_link *import, char *signature);

/* `provider` may be NULL. */
fw_status wasm_link(fw_wasm_instance *instance, wasm_provider *provider, fw_error *error);

#endif
