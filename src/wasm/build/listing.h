/* A function's instructions, decoded, with the locals that are live at them. So only live locals
 * get phis, and only they are kept for exits. */
#ifndef WASM_BUILD_LISTING_H
#define WASM_BUILD_LISTING_H

#include "wasm/ir/work.h"
#include "wasm/module/instructions.h"

struct listed {
    struct wasm_instruction instruction;
    /* Indices. A block, loop, if or else has its end. An end has its else, or else its start. */
    uint32_t partner;
    /* Bits. For a loop, an else and an end: after it. For an if, a br_if and a call: before it. */
    uint64_t *live;
    uint64_t *assigned; /* in a loop */
};

struct listing {
    uint32_t function;
    const struct wasm_body *body;
    struct wasm_cursor cursor;
    char *types;
    uint32_t words; /* in a set of locals */
    struct listed *items;
    const uint32_t *counts; /* or NULL */
};

void listing_init(struct listing *listing, struct ir_work *work, const struct wasm_module *module,
                  uint32_t function);

static inline bool listing_has(const uint64_t *set, uint32_t local)
{
    return set[local / 64] >> local % 64 & 1;
}

/* The least local in a set from `local` on, or NO_INDEX. */
static inline uint32_t listing_next(const struct listing *listing, const uint64_t *set,
                                    uint32_t local)
{
    for (; local / 64 < listing->words; local = (local | 63) + 1) {
        uint64_t rest = set[local / 64] >> local % 64;
        if (rest)
            return local + (uint32_t)__builtin_ctzll(rest);
    }
    return NO_INDEX;
}

#define LISTING_EACH(local, listing, set)                                                          \
    for (uint32_t local = listing_next(listing, set, 0); (local) != NO_INDEX;                      \
         (local) = listing_next(listing, set, (local) + 1))

#endif
