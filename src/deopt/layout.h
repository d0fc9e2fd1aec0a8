/* A compiled frame at one call, from its unwind table: what an epilogue there would have to do. */
#ifndef DEOPT_LAYOUT_H
#define DEOPT_LAYOUT_H

#include "codemap/generated.h"
#include "deopt/machine.h"

struct layout {
    uint32_t cfa_register;
    int32_t cfa_offset;
    uint32_t argument_size;
    int32_t saved[MACHINE_SAVED_COUNT]; /* from the CFA; 0 if it is still in its register */
};

/* Returns NULL, or why the frame cannot be left from the call that ends at `pc`. */
const char *layout_at(const struct generated *function, uint64_t pc, struct layout *layout);

static inline uint64_t layout_cfa(const struct layout *layout, struct machine *machine)
{
    return (layout->cfa_register == NATIVE_SP ? machine_sp(machine)
                                              : machine->general[layout->cfa_register]) +
           (uint64_t)layout->cfa_offset;
}

/* Whether the bytes at that offset from the CFA overlap a saved register. */
bool layout_has_saved_at(const struct layout *layout, int64_t start, unsigned size);

/* Fills `machine->leaving`. */
void layout_leave(const struct layout *layout, struct machine *machine);

uint64_t layout_return_address(const struct layout *layout, struct machine *machine);

#endif
