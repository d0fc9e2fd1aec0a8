#include "tables/exidx.h"

#define IS_COMPACT 0x80000000u

static uint64_t add_prel31(uint64_t place, uint32_t word)
{
    return (uint32_t)(place + (uint64_t)((int32_t)(word << 1) >> 1));
}

static uint32_t word_at(struct exidx_table table, size_t offset)
{
    struct reader reader = reader_between(table.bytes, offset, table.bytes.size);
    return read_u32(&reader);
}

static uint64_t start_at(struct exidx_table table, size_t index)
{
    size_t offset = index * EXIDX_ENTRY_SIZE;
    return add_prel31(table.address + offset, word_at(table, offset)) & ~(uint64_t)1;
}

struct exidx_entry exidx_entry_at(struct exidx_table table, size_t index)
{
    size_t offset = index * EXIDX_ENTRY_SIZE + sizeof(uint32_t);
    uint32_t content = word_at(table, offset);
    bool is_last = index + 1 >= table.bytes.size / EXIDX_ENTRY_SIZE;
    bool is_inline = content == EXIDX_CANTUNWIND || (content & IS_COMPACT);
    return (struct exidx_entry){start_at(table, index),
                                is_last ? UINT64_MAX : start_at(table, index + 1), content,
                                is_inline ? 0 : add_prel31(table.address + offset, content)};
}

bool exidx_find(struct exidx_table table, uint64_t address, struct exidx_entry *entry)
{
    size_t count = table.bytes.size / EXIDX_ENTRY_SIZE;
    size_t low = 0;
    if (count == 0)
        return false;
    for (size_t half; (half = count / 2) > 0; count -= half)
        low += start_at(table, low + half) <= address ? half : 0;
    *entry = exidx_entry_at(table, low);
    return address >= entry->start && address < entry->end;
}

const char *exidx_open(const struct exidx_entry *entry, struct bytes data,
                       struct exidx_program *program)
{
    const uint32_t refusal = 0x80000000;
    struct reader reader = reader_of(data);
    bool is_inline = entry->content & IS_COMPACT;
    *program = (struct exidx_program){refusal, .left = 2};
    if (entry->content == EXIDX_CANTUNWIND)
        return NULL;
    uint32_t word = is_inline ? entry->content : read_u32(&reader);
    unsigned personality = word >> 24 & 0x7f;
    size_t count = 0;
    if (!(word & IS_COMPACT)) {
        word = read_u32(&reader);
        count = word >> 24;
        program->left = 3;
    } else if (personality == 0) {
        program->left = 3;
    } else if (personality <= 2) {
        count = word >> 16 & 0xff;
    } else {
        return "the index of its personality routine is reserved";
    }
    if (is_inline && count > 0)
        return "an entry in the index has further words";
    program->word = word << 8 * (4 - program->left);
    program->more = reader_of(read_bytes(&reader, count * sizeof word));
    return reader.failed ? "its data in .ARM.extab lie outside the file" : NULL;
}

uint64_t exidx_personality(const struct exidx_entry *entry, struct bytes data)
{
    struct reader reader = reader_of(data);
    uint32_t word = read_u32(&reader);
    return reader.failed || (word & IS_COMPACT) ? 0 : add_prel31(entry->data, word);
}

/* False at the end. */
static bool read_byte(struct exidx_program *program, uint8_t *byte)
{
    if (program->left == 0 && reader_left(&program->more) > 0) {
        program->word = read_u32(&program->more);
        program->left = 4;
    }
    if (program->left == 0)
        return false;
    *byte = (uint8_t)(program->word >> 24);
    program->word <<= 8;
    program->left--;
    return true;
}

struct exidx_instruction {
    enum { FINISH, MOVE, POP, SET_FROM, REFUSE, SPARE, CUT_SHORT } action;
    uint32_t operand; /* a distance, a set of registers, or one register */
};

static struct exidx_instruction move_by(uint32_t distance)
{
    return (struct exidx_instruction){MOVE, distance};
}

static struct exidx_instruction decode_long_move(struct exidx_program *program, uint8_t byte)
{
    uint32_t words = byte & 0x7f;
    for (unsigned shift = 7; byte & 0x80; shift += 7) {
        if (!read_byte(program, &byte))
            return (struct exidx_instruction){CUT_SHORT, 0};
        words |= shift < 32 ? (uint32_t)(byte & 0x7f) << shift : 0;
    }
    return move_by(0x204 + 4 * words);
}

/* The registers of coprocessors are not followed, so popping them only moves sp. */
static struct exidx_instruction decode_two_bytes(struct exidx_program *program, uint8_t opcode)
{
    const struct exidx_instruction spare = {SPARE, 0};
    uint8_t byte;
    if (!read_byte(program, &byte))
        return (struct exidx_instruction){CUT_SHORT, 0};
    uint32_t doubles = 8 * (byte % 16u + 1);
    bool is_in_bank = byte / 16 + byte % 16 < 16;
    bool is_mask = byte != 0 && byte < 16;
    switch (opcode) {
    case 0xb1:
        return is_mask ? (struct exidx_instruction){POP, byte} : spare;
    case 0xb2:
        return decode_long_move(program, byte);
    case 0xb3: /* FSTMFDX stores a word more */
        return is_in_bank ? move_by(doubles + 4) : spare;
    case 0xc6:
    case 0xc8:
        return is_in_bank ? move_by(doubles) : spare;
    case 0xc7:
        return is_mask ? move_by(4 * (uint32_t)__builtin_popcount(byte)) : spare;
    case 0xc9:
        return move_by(doubles);
    default: {
        uint32_t registers = (opcode % 16u << 8 | byte) << 4;
        return (struct exidx_instruction){registers ? POP : REFUSE, registers};
    }
    }
}

static struct exidx_instruction decode(struct exidx_program *program)
{
    uint8_t opcode;
    if (!read_byte(program, &opcode) || opcode == 0xb0)
        return (struct exidx_instruction){FINISH, 0};
    uint32_t count = opcode % 8u + 1;
    if (opcode < 0x80)
        return move_by((opcode & 0x40 ? -4u : 4) * (opcode % 0x40u + 1));
    if (opcode < 0x90 || (opcode >= 0xb1 && opcode <= 0xb3) || (opcode >= 0xc6 && opcode <= 0xc9))
        return decode_two_bytes(program, opcode);
    if (opcode < 0xa0 && opcode % 16 != FW_ARM_SP && opcode % 16 != FW_ARM_PC)
        return (struct exidx_instruction){SET_FROM, opcode % 16u};
    if (opcode >> 4 == 0xa)
        return (struct exidx_instruction){POP, ((1u << count) - 1) << 4 |
                                                   (opcode & 8 ? REGISTER_BIT(FW_ARM_LR) : 0)};
    if (opcode == 0xb4 || opcode == 0xb5) /* the code that authenticates a return address */
        return move_by(opcode == 0xb4 ? 4 : 0);
    if (opcode >> 3 == 0xb8 >> 3)
        return move_by(8 * count + 4);
    if (opcode >> 3 == 0xc0 >> 3 || opcode >> 3 == 0xd0 >> 3)
        return move_by(8 * count);
    return (struct exidx_instruction){SPARE, 0};
}

enum exidx_verdict exidx_judge(struct exidx_program program, const char **cause)
{
    struct exidx_instruction in;
    do
        in = decode(&program);
    while (in.action == MOVE || in.action == POP || in.action == SET_FROM);
    *cause = in.action == SPARE ? "an unwinding instruction is spare or reserved"
                                : "the entry ends inside an unwinding instruction";
    return in.action == FINISH ? EXIDX_USABLE : in.action == REFUSE ? EXIDX_REFUSES : EXIDX_CORRUPT;
}

bool exidx_row(struct exidx_program program, struct row *row)
{
    uint32_t offset = 0;
    row_init(row, FW_ARM_LR);
    row_set_cfa(row, FW_ARM_SP, 0);
    for (struct exidx_instruction in; (in = decode(&program)).action != FINISH;) {
        if (in.action == SET_FROM ? row->described != 0
                                  : in.action == POP && (in.operand & REGISTER_BIT(FW_ARM_SP)))
            return false;
        if (in.action == SET_FROM)
            row->cfa_register = in.operand;
        offset = in.action == SET_FROM ? 0 : in.action == MOVE ? offset + in.operand : offset;
        for (uint32_t left = in.action == POP ? in.operand : 0; left; left &= left - 1, offset += 4)
            row_set(row, (unsigned)__builtin_ctz(left), SAVED_AT_CFA, (int32_t)offset);
    }
    row->cfa_offset = (int32_t)offset;
    for (register_set left = row->described; left; left &= left - 1) {
        int32_t *operand = &row->operand[__builtin_ctz(left)];
        *operand = (int32_t)((uint32_t)*operand - offset);
    }
    if (row->described & REGISTER_BIT(FW_ARM_PC))
        row->return_column = FW_ARM_PC;
    return true;
}

static bool pop(const struct memory *memory, register_set popped, fw_registers *registers)
{
    uint64_t at = registers->value[FW_ARM_SP];
    registers->value[FW_ARM_SP] = (uint32_t)(at + 4 * (uint64_t)__builtin_popcount(popped));
    registers->known |= popped;
    for (; popped; popped &= popped - 1, at += 4) {
        if (!memory_read_number(memory, at, 4, &registers->value[__builtin_ctz(popped)]))
            return false;
    }
    return true;
}

fw_walk_end exidx_apply(struct exidx_program program, const struct memory *memory,
                        const fw_registers *callee, fw_registers *caller)
{
    uint64_t *sp = &caller->value[FW_ARM_SP];
    *caller = *callee;
    for (struct exidx_instruction in; (in = decode(&program)).action != FINISH;) {
        if (in.action == MOVE)
            *sp = (uint32_t)(*sp + in.operand);
        if (in.action == SET_FROM && !registers_get(caller, in.operand, sp))
            return FW_END_UNKNOWN_REGISTER;
        if (in.action == POP && !pop(memory, in.operand, caller))
            return FW_END_UNREADABLE;
    }
    bool has_return = registers_get(caller, FW_ARM_PC, &caller->pc) ||
                      registers_get(caller, FW_ARM_LR, &caller->pc);
    caller->known &= arch_arm.preserved | REGISTER_BIT(FW_ARM_SP);
    return has_return ? FW_END_NONE : FW_END_UNKNOWN_REGISTER;
}
