/* Splits x86-64 instructions into their fields. The core may link libc alone, so this stands in
 * for a disassembler: it knows every instruction's length, and no instruction's meaning. */
#ifndef ARCH_X86_64_DECODE_H
#define ARCH_X86_64_DECODE_H

#include "base/memory.h"
#include "base/reader.h"

enum {
    X86_MAX_LENGTH = 15,

    /* An opcode is its last byte, plus one of these for the longer encodings. */
    X86_MAP_0F = 0x100,
    X86_MAP_OTHER = 0x200, /* three-byte opcodes, VEX, EVEX and XOP */

    X86_CALL = 0xe8,
    X86_JMP = 0xe9,
    X86_GROUP_5 = 0xff, /* inc, dec, call, jmp and push, told apart by `extension` */
    X86_ENDBR = X86_MAP_0F | 0x1e,

    /* In place of a register's DWARF number. */
    X86_RIP = 16,
    X86_NO_REGISTER = 17,
};

struct x86_instruction {
    int64_t immediate; /* sign-extended; also a branch's distance */
    int32_t displacement;
    uint16_t opcode;
    uint8_t length;
    uint8_t extension; /* the three middle bits of ModRM */
    uint8_t reg;       /* the register that they name; without ModRM, the one in the opcode */
    uint8_t rm;        /* the other register operand, if there is no memory operand */
    uint8_t base;      /* of a memory operand that has no index */
    bool wide;         /* REX.W */
    bool narrow;       /* the operand size prefix */
};

/* False if the bytes are too few or no instruction of 64-bit mode. */
bool x86_decode(struct bytes code, struct x86_instruction *instruction);
bool x86_decode_at(const struct memory *memory, uint64_t address,
                   struct x86_instruction *instruction);

static inline bool x86_is_call(const struct x86_instruction *instruction)
{
    return instruction->opcode == X86_CALL ||
           (instruction->opcode == X86_GROUP_5 && instruction->extension == 2);
}

static inline bool x86_is_indirect_jump(const struct x86_instruction *instruction)
{
    return instruction->opcode == X86_GROUP_5 && instruction->extension == 4;
}

#endif
