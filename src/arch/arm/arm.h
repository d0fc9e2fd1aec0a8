/* Facts of 32-bit ARM, of its procedure call standard and of Linux's signal frame. An address of
 * Thumb code is odd. */
#ifndef ARCH_ARM_ARM_H
#define ARCH_ARM_ARM_H

#include "arch/linked/paths.h"

enum {
    ARM_R7 = 7,
    ARM_R11 = 11,
    ARM_IP = 12,
    ARM_PRESERVED = 0xff0,
    ARM_GENERAL = 0x7fff | REGISTER_BIT(FW_ARM_CPSR),
    ARM_CPSR_THUMB_BIT = 5,
    ARM_CPSR_FLAGS_BIT = 28,
    ARM_CONTEXT_REGISTERS = 32, /* the offset of r0 in a ucontext; r15 and the CPSR come last */
    ARM_SIGINFO_SIZE = 128,
};

extern const struct isa isa_arm;

static inline bool is_thumb(uint64_t pc)
{
    return pc & 1;
}

/* The first halfword of a Thumb instruction of 32 bits. */
static inline bool thumb_is_wide(uint32_t halfword)
{
    return halfword >= 0xe800;
}

bool arm_follows_call(const struct memory *memory, uint64_t pc);

/* The target of the call that ends at `pc`, if it is direct. */
bool arm_call_target(const struct memory *memory, uint64_t pc, uint64_t *target);

struct code_reading arm_row_from_code(const struct memory *memory, const fw_registers *registers,
                                      bool interrupted, enum code_trust least, struct row *row);

#endif
