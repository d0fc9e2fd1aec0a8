#include "profgen/binary/decode.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <stdatomic.h>

enum { LOCK = 0xf0, REPNE = 0xf2, REP = 0xf3, NOP = 0x90 };

static ZydisDecoder zydis;

/* Zydis takes ten times as long as a lookup, and a program has few distinct heads: the bytes before
 * an instruction's displacement and immediate, which settle its size and flow. An entry has a head,
 * its length and those two. */
enum { LONGEST_HEAD = 4, HEAD_HASH_BITS = 13, HEAD_SHIFT = 16 };
static _Atomic uint64_t known_heads[1 << HEAD_HASH_BITS];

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

static uint64_t head_of(const uint8_t *code, unsigned length)
{
    uint32_t bytes;
    memcpy(&bytes, code, sizeof bytes);
    return (uint64_t)length << 32 | (bytes & UINT32_MAX >> 8 * (LONGEST_HEAD - length));
}

static _Atomic uint64_t *entry_for(uint64_t head)
{
    return &known_heads[head * 0x9e3779b97f4a7c15 >> (64 - HEAD_HASH_BITS)];
}

static void remember(const uint8_t *code, const ZydisDecodedInstruction *instruction,
                     struct decoded decoded)
{
    unsigned length = instruction->raw.disp.size     ? instruction->raw.disp.offset
                      : instruction->raw.imm[0].size ? instruction->raw.imm[0].offset
                                                     : instruction->length;
    if (length > LONGEST_HEAD || instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return;
    uint64_t head = head_of(code, length);
    atomic_store_explicit(entry_for(head), head << HEAD_SHIFT | decoded.flow << 8 | decoded.size,
                          memory_order_relaxed);
}

static struct decoded decode_x86_64(struct bytes code)
{
    bool has_room = code.size >= MAX_INSTRUCTION_SIZE;
    for (unsigned length = 1; has_room && length <= LONGEST_HEAD; length++) {
        uint64_t head = head_of(code.data, length);
        uint64_t known = atomic_load_explicit(entry_for(head), memory_order_relaxed);
        if (known >> HEAD_SHIFT == head)
            return (struct decoded){(uint8_t)known, (uint8_t)(known >> 8)};
    }
    ZydisDecodedInstruction instruction;
    if (is_lone_prefix(code))
        return (struct decoded){1, FLOW_ONWARD};
    if (ZYAN_FAILED(
            ZydisDecoderDecodeInstruction(&zydis, NULL, code.data, code.size, &instruction)))
        return (struct decoded){0};
    struct decoded decoded = {instruction.length, (uint8_t)x86_64_flow(&instruction)};
    if (has_room)
        remember(code.data, &instruction, decoded);
    return decoded;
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
