/* Turns places in bytecode into the names, lines and inlined calls that jit.h takes. */
#ifndef WASM_RUNTIME_SOURCE_H
#define WASM_RUNTIME_SOURCE_H

#include "wasm/runtime/engine.h"

/* A call that the engine has inlined. Site 0 is the function itself. */
struct wasm_site {
    uint32_t function;
    uint32_t parent, position; /* of the call */
};

enum { WASM_POSITION_BITS = 23, WASM_MAX_SITES = 1 << (32 - WASM_POSITION_BITS) };

/* The code from `offset` on comes from this position in this site's function. */
struct wasm_place {
    uint32_t offset;
    uint32_t site : 32 - WASM_POSITION_BITS, position : WASM_POSITION_BITS;
};

static inline struct wasm_place wasm_place_of(uint32_t offset, uint32_t site, uint32_t position)
{
    return (struct wasm_place){offset, site & (WASM_MAX_SITES - 1U),
                               position & ((1U << WASM_POSITION_BITS) - 1)};
}

struct wasm_description {
    fw_function function; /* without its code or frame */
    VECTOR(fw_position) positions;
    VECTOR(fw_inline_site) sites;
    struct interner site_numbers;
};

/* False if memory ran out; deinitialize it even then. Thread-safe. */
bool wasm_describe(fw_wasm_module *module, const struct wasm_site *sites, size_t site_count,
                   const struct wasm_place *places, size_t place_count,
                   struct wasm_description *description);
void wasm_description_deinit(struct wasm_description *description);

#endif
