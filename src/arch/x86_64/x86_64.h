/* Facts of the x86-64 System V ABI and of Linux's signal frame. */
#ifndef ARCH_X86_64_X86_64_H
#define ARCH_X86_64_X86_64_H

#include "arch/arch.h"

enum {
    X86_RETURN_COLUMN = 16,
    X86_GENERAL = 0xffff,
    X86_PRESERVED = REGISTER_BIT(FW_X86_64_RBX) | REGISTER_BIT(FW_X86_64_RBP) |
                    REGISTER_BIT(FW_X86_64_R12) | REGISTER_BIT(FW_X86_64_R13) |
                    REGISTER_BIT(FW_X86_64_R14) | REGISTER_BIT(FW_X86_64_R15),
    X86_STACK_ALIGNMENT = 16,
    X86_SIGNAL_REGISTERS = 40, /* the offset of uc_mcontext in a ucontext */
    /* From the sp at the signal return code to the registers that the kernel saved. */
    X86_SIGNAL_FP = X86_SIGNAL_REGISTERS + 8 * 10,
    X86_SIGNAL_SP = X86_SIGNAL_REGISTERS + 8 * 15,
    X86_SIGNAL_PC = X86_SIGNAL_REGISTERS + 8 * 16,
};

/* For each DWARF column up to the return address, its index in the kernel's sigcontext. */
static const uint8_t x86_context_slot[X86_RETURN_COLUMN + 1] = {13, 12, 14, 11, 9, 8, 10, 15, 0,
                                                                1,  2,  3,  4,  5, 6, 7,  16};

struct code_reading x86_row_from_code(const struct memory *memory, const fw_registers *registers,
                                      bool interrupted, enum code_trust least, struct row *row);
struct frame_size x86_frame_size(const struct memory *memory, uint64_t start, uint64_t end,
                                 uint64_t pc);

#endif
