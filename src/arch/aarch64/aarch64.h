/* Facts of AArch64, of its procedure call standard and of Linux's signal frame. */
#ifndef ARCH_AARCH64_AARCH64_H
#define ARCH_AARCH64_AARCH64_H

#include "arch/linked/operation.h"

enum {
    AARCH64_PRESERVED = 0x3ff80000,       /* x19 to x29 */
    AARCH64_SIGNAL_REGISTERS = 128 + 184, /* from sp to x0 in the ucontext; sp and pc come last */
};

/* The encodings are those of chapter C4 of the Architecture Reference Manual. */
void aarch64_decode(uint32_t word, uint64_t pc, struct operation *op);

/* An unconditional and direct one. */
bool aarch64_is_branch(const struct memory *memory, uint64_t address);

#endif
