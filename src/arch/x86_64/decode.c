#include "arch/x86_64/decode.h"

/* What follows each opcode, sixteen to a line:
 *
 *   .  nothing          m  ModRM                  p  (a prefix)      !  (invalid)
 *   b  1 byte           B  ModRM and 1 byte       r  (REX)           v  (VEX or EVEX)
 *   z  2 or 4 bytes     Z  ModRM and 2 or 4       w  2 bytes         e  3 bytes
 *   d  4 bytes          q  2, 4 or 8 bytes        a  an address      x  another opcode byte
 *   t  ModRM, and an immediate only if the instruction is `test` */
static const char one_byte_forms[] = "mmmmbz!!mmmmbz!x"
                                     "mmmmbz!!mmmmbz!!"
                                     "mmmmbzp!mmmmbzp!"
                                     "mmmmbzp!mmmmbzp!"
                                     "rrrrrrrrrrrrrrrr"
                                     "................"
                                     "!!vmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZ!Bmmmmmmmmmmmm"
                                     "..........!....."
                                     "aaaa....bz......"
                                     "bbbbbbbbqqqqqqqq"
                                     "BBw.vvBZe.w..b!."
                                     "mmmm!!!.mmmmmmmm"
                                     "bbbbbbbbdd!b...."
                                     "p.pp..tt......mm";

static const char two_byte_forms[] = "mmmm!.....!.!m.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmm!!!!mmmmmmmm"
                                     "......!.x!x!!!!!"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmmm...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    OPERAND_SIZE_PREFIX = 0x66,
    ADDRESS_SIZE_PREFIX = 0x67,
    EVEX = 0x62,
    XOP = 0x8f,
    VEX_2_BYTES = 0xc5,
};

struct decoder {
    struct reader reader;
    uint8_t rex;
    bool short_address;
};

static uint8_t dwarf_number(unsigned bits, bool extended)
{
    static const uint8_t low_registers[8] = {0, 2, 1, 3, 7, 6, 4, 5};
    return extended ? (uint8_t)(8 + (bits & 7)) : low_registers[bits & 7];
}

/* Returns the first byte that is no prefix. */
static uint8_t read_prefixes(struct decoder *decoder, struct x86_instruction *instruction)
{
    for (;;) {
        uint8_t byte = read_u8(&decoder->reader);
        char form = one_byte_forms[byte];
        if (form != 'p' && form != 'r')
            return byte;
        decoder->rex = form == 'r' ? byte : 0;
        instruction->narrow |= byte == OPERAND_SIZE_PREFIX;
        decoder->short_address |= byte == ADDRESS_SIZE_PREFIX;
    }
}

static char read_vector_opcode(struct reader *reader, uint8_t escape, uint16_t *opcode)
{
    uint8_t first = read_u8(reader);
    unsigned map = escape == VEX_2_BYTES ? 1 : first & (escape == EVEX ? 7 : 31);
    reader_skip(reader, escape == VEX_2_BYTES ? 0 : escape == EVEX ? 2 : 1);
    uint8_t byte = read_u8(reader);
    *opcode = X86_MAP_OTHER | byte;
    switch (map) {
    case 1:
        if (byte == 0x77) /* vzeroupper */
            return '.';
        return two_byte_forms[byte] == 'B' ? 'B' : 'm';
    case 2:
    case 5:
    case 6:
    case 9:
        return 'm';
    case 3:
    case 8:
        return 'B';
    case 10:
        return 'Z';
    default:
        return '!';
    }
}

/* Returns the opcode's form. */
static char read_opcode(struct reader *reader, uint8_t first, uint16_t *opcode)
{
    struct reader ahead = *reader;
    if (one_byte_forms[first] == 'v' || (first == XOP && (read_u8(&ahead) & 31) >= 8))
        return read_vector_opcode(reader, first, opcode);
    *opcode = first;
    if (one_byte_forms[first] != 'x')
        return one_byte_forms[first];
    uint8_t second = read_u8(reader);
    *opcode = X86_MAP_0F | second;
    if (two_byte_forms[second] != 'x')
        return two_byte_forms[second];
    *opcode = X86_MAP_OTHER | read_u8(reader);
    return second == 0x3a ? 'B' : 'm';
}

static int64_t read_signed(struct reader *reader, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)read_u8(reader) << (8 * i);
    return size == 0 ? 0 : (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static void read_modrm(struct decoder *decoder, struct x86_instruction *instruction)
{
    uint8_t modrm = read_u8(&decoder->reader);
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    instruction->extension = (modrm >> 3) & 7;
    instruction->reg = dwarf_number(instruction->extension, decoder->rex & REX_R);
    if (mode == 3) {
        instruction->rm = dwarf_number(base, decoder->rex & REX_B);
        return;
    }
    bool has_sib = base == 4;
    bool indexed = false;
    if (has_sib) {
        uint8_t sib = read_u8(&decoder->reader);
        indexed = ((sib >> 3) & 7) != 4 || (decoder->rex & REX_X);
        base = sib & 7;
    }
    bool baseless = mode == 0 && base == 5;
    unsigned size = mode == 1 ? 1 : mode == 2 || baseless ? 4 : 0;
    instruction->displacement = (int32_t)read_signed(&decoder->reader, size);
    if (baseless && !has_sib)
        instruction->base = X86_RIP;
    else if (!baseless && !indexed && !decoder->short_address)
        instruction->base = dwarf_number(base, decoder->rex & REX_B);
}

static unsigned immediate_size(const struct decoder *decoder,
                               const struct x86_instruction *instruction, char form)
{
    unsigned operand = instruction->narrow && !instruction->wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return operand;
    case 'q':
        return instruction->wide ? 8 : operand;
    case 'a':
        return decoder->short_address ? 4 : 8;
    case 't':
        return instruction->extension >= 2 ? 0 : instruction->opcode & 1 ? operand : 1;
    default:
        return 0;
    }
}

bool x86_decode(struct bytes code, struct x86_instruction *instruction)
{
    struct decoder decoder = {reader_between(code, 0, MIN(code.size, X86_MAX_LENGTH)), 0, false};
    *instruction = (struct x86_instruction){.rm = X86_NO_REGISTER, .base = X86_NO_REGISTER};
    uint8_t first = read_prefixes(&decoder, instruction);
    char form = read_opcode(&decoder.reader, first, &instruction->opcode);
    instruction->wide = decoder.rex & REX_W;
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        read_modrm(&decoder, instruction);
    else
        instruction->reg = dwarf_number(instruction->opcode, decoder.rex & REX_B);
    instruction->immediate =
        read_signed(&decoder.reader, immediate_size(&decoder, instruction, form));
    instruction->length = (uint8_t)decoder.reader.offset;
    return form != '!' && !decoder.reader.failed;
}

bool x86_decode_at(const struct memory *memory, uint64_t address,
                   struct x86_instruction *instruction)
{
    uint8_t code[X86_MAX_LENGTH];
    size_t size = sizeof code;
    if (!memory_read(memory, address, code, size)) {
        size = (size_t)(page_round_up(address) - address);
        if (size >= sizeof code || !memory_read(memory, address, code, size))
            return false;
    }
    return x86_decode((struct bytes){code, size}, instruction);
}
