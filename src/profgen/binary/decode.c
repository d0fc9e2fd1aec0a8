#include "profgen/binary/decode.h"

#include <Zydis/Zydis.h>
#include <elf.h>

enum { LOCK = 0xf0, REPNE = 0xf2, REP = 0xf3, NOP = 0x90 };

static ZydisDecoder zydis;

/* LLVM takes `lock`, `xacquire` and `xrelease` for instructions of their own. A function's total
 * counts instructions, so we do as well. */
static bool is_lone_prefix(struct bytes code)
{
    uint8_t first = code.data[0];
    if ((first != REP && first != REPNE) || code.size < 2)
        return first == LOCK;
    uint8_t next = code.data[1];
    bool exchanges =
        (next & 0xfe) == 0x86 || ((next & 0xf8) == NOP && (next != NOP || first != REP));
    bool stores = (next & 0xfe) == 0x88 || (next & 0xfe) == 0xc6;
    return next == LOCK || exchanges || (stores && first == REP);
}

static enum flow x86_64_flow(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return instruction->raw.imm[0].is_relative ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
        return FLOW_RETURN;
    default:
        return FLOW_ONWARD;
    }
}

static struct decoded decode_x86_64(struct bytes code)
{
    ZydisDecodedInstruction instruction;
    if (is_lone_prefix(code))
        return (struct decoded){1, FLOW_ONWARD};
    if (ZYAN_FAILED(
            ZydisDecoderDecodeInstruction(&zydis, NULL, code.data, code.size, &instruction)))
        return (struct decoded){0};
    return (struct decoded){instruction.length, (uint8_t)x86_64_flow(&instruction)};
}

/* The encodings are those of chapter C4 of the Architecture Reference Manual. */
static enum flow aarch64_flow(uint32_t word)
{
    if ((word & 0x7c000000) == 0x14000000)
        return word >> 31 ? FLOW_CALL : FLOW_JUMP;
    if ((word & 0xfe1f0000) != 0xd61f0000)
        return FLOW_ONWARD;
    switch (word >> 21 & 7) { /* the bit above these selects a form that authenticates */
    case 0:
        return FLOW_INDIRECT_JUMP;
    case 1:
        return FLOW_CALL;
    default:
        return FLOW_RETURN;
    }
}

static struct decoded decode_aarch64(struct bytes code)
{
    struct reader reader = reader_of(code);
    uint32_t word = read_u32(&reader);
    return (struct decoded){reader.failed ? 0 : sizeof word, (uint8_t)aarch64_flow(word)};
}

decoder *decoder_for(unsigned machine)
{
    if (machine != EM_X86_64)
        return machine == EM_AARCH64 ? decode_aarch64 : NULL;
    ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&zydis, ZYDIS_DECODER_MODE_MINIMAL, true);
    return decode_x86_64;
}
