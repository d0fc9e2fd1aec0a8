#include "arch/aarch64/aarch64.h"

static unsigned or_zero(unsigned reg)
{
    return reg == FW_AARCH64_SP ? REGISTER_ZERO : reg;
}

static unsigned field_d(uint32_t word)
{
    return bits_at(word, 0, 5);
}

static unsigned field_n(uint32_t word)
{
    return bits_at(word, 5, 5);
}

static bool is_wide(uint32_t word)
{
    return word >> 31;
}

static uint64_t target_of(uint32_t word, uint64_t pc, unsigned low, unsigned count)
{
    return pc + 4 * (uint64_t)signed_bits(word >> low, count);
}

static void decode_immediate(uint32_t word, uint64_t pc, struct operation *op)
{
    unsigned group = bits_at(word, 23, 3);
    unsigned opcode = bits_at(word, 29, 2);
    bool may_write_sp =
        group == 3 || (group == 2 && opcode % 2 == 0) || (group == 4 && opcode != 3);
    unsigned target = may_write_sp ? field_d(word) : or_zero(field_d(word));
    int32_t amount = (int32_t)(bits_at(word, 10, 12) << 12 * bits_at(word, 22, 1));
    int32_t half = (int32_t)bits_at(word, 5, 16);
    unsigned shift = bits_at(word, 21, 2);
    if (group < 2 && is_wide(word)) { /* adrp */
        int64_t pages = signed_bits(bits_at(word, 5, 19) << 2 | opcode, 21);
        op->target = (uint8_t)target;
        op_go(op, OP_ADDRESS, page_start(pc) + (uint64_t)pages * MIN_PAGE_SIZE);
    } else if (group == 2 && is_wide(word)) {
        op_set(op, OP_ADD, target, field_n(word), opcode >= 2 ? -amount : amount);
    } else if (group == 5 && shift == 0 && (opcode == 2 || (opcode == 0 && is_wide(word)))) {
        op_set(op, OP_ADD, target, REGISTER_ZERO, opcode == 2 ? half : ~half);
    } else if (group == 5 && shift == 1 && opcode == 3 && half <= INT16_MAX) {
        op_set(op, OP_HIGH_HALF, target, REGISTER_ZERO, half);
    } else {
        op_clobber(op, target);
    }
}

static void decode_control(uint32_t word, uint64_t pc, struct operation *op)
{
    unsigned opcode = bits_at(word, 21, 3);
    if ((word & 0x7c000000) == 0x14000000)
        op_go(op, is_wide(word) ? OP_CALL : OP_BRANCH, target_of(word, pc, 0, 26));
    else if ((word & 0x7e000000) == 0x36000000)
        op_go(op, OP_BRANCH_MAYBE, target_of(word, pc, 5, 14));
    else if ((word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54)
        op_go(op, OP_BRANCH_MAYBE, target_of(word, pc, 5, 19));
    else if (word >> 24 == 0xd5) /* hints, among them BTI and signing, barriers, system registers */
        op_clobber(op, bits_at(word, 21, 1) ? or_zero(field_d(word)) : REGISTER_ZERO);
    else if (word >> 25 == 0x6b && opcode == 1)
        op->kind = OP_CALL;
    else if (word >> 25 == 0x6b && opcode <= 2) /* retaa and retab name no register */
        op_set(op, OP_ADD, REGISTER_PC, field_n(word) == 31 ? FW_AARCH64_LR : field_n(word), 0);
    else
        op->kind = (word & 0xffe0001f) == 0xd4000001 ? OP_SYSTEM_CALL : OP_STOP;
}

static void decode_pair(uint32_t word, struct operation *op)
{
    unsigned size = word >> 30;
    bool is_vector = bits_at(word, 26, 1);
    bool loads = bits_at(word, 22, 1);
    unsigned form = bits_at(word, 23, 2);
    int32_t offset = signed_bits(word >> 15, 7) * (4 << (is_vector ? size : size / 2));
    op->base = (uint8_t)field_n(word);
    op->writeback = form % 2 ? offset : 0;
    if (!is_vector && size == 2) {
        op_set(op, loads ? OP_LOAD : OP_STORE, or_zero(field_d(word)), op->base,
               form == 1 ? 0 : offset);
        op->other = (uint8_t)or_zero(bits_at(word, 10, 5));
        op->is_pair = true;
    } else if (!is_vector && loads) {
        op_clobber(op, or_zero(field_d(word)));
        op_clobber(op, or_zero(bits_at(word, 10, 5)));
    }
}

static void decode_single(uint32_t word, struct operation *op)
{
    unsigned opcode = bits_at(word, 22, 2);
    unsigned form = bits_at(word, 10, 2);
    bool is_scaled = bits_at(word, 24, 1);
    bool is_immediate = is_scaled || !bits_at(word, 21, 1);
    bool is_whole = word >> 30 == 3;
    int32_t offset = is_scaled ? 8 * (int32_t)bits_at(word, 10, 12) : signed_bits(word >> 12, 9);
    op->base = (uint8_t)field_n(word);
    op->writeback = is_immediate && !is_scaled && form % 2 ? offset : 0;
    if (bits_at(word, 26, 1) || (is_whole && opcode == 2 && (is_immediate || form == 2)))
        return; /* a vector, or a prefetch */
    if (is_whole && is_immediate)
        op_set(op, opcode ? OP_LOAD : OP_STORE, or_zero(field_d(word)), op->base,
               op->writeback && form == 1 ? 0 : offset);
    else if (opcode != 0 || (!is_immediate && form != 2))
        op_clobber(op, or_zero(field_d(word)));
}

static void decode_transfer(uint32_t word, struct operation *op)
{
    unsigned group = bits_at(word, 28, 2);
    bool is_vector = bits_at(word, 26, 1);
    if (group == 2) {
        decode_pair(word, op);
    } else if (group == 3) {
        decode_single(word, op);
    } else if (group == 1 && !is_vector && word >> 24 != 0xd8) {
        op_clobber(op, or_zero(field_d(word)));
    } else if (group == 0 && is_vector && bits_at(word, 23, 1)) {
        op_clobber(op, field_n(word));
    } else if (group == 0 && !is_vector) { /* exclusive; a field that is not used names zr */
        bool loads = bits_at(word, 22, 1);
        op_clobber(op, or_zero(bits_at(word, 16, 5)));
        op_clobber(op, loads ? or_zero(field_d(word)) : REGISTER_ZERO);
        op_clobber(op, loads ? or_zero(bits_at(word, 10, 5)) : REGISTER_ZERO);
    }
}

static void decode_register(uint32_t word, struct operation *op)
{
    unsigned other = or_zero(bits_at(word, 16, 5));
    bool is_extended = (word & 0x3fe00000) == 0x0b200000;
    bool compares = (word & 0x1fe00000) == 0x1a400000;
    bool signs = word >> 16 == 0xdac1;
    if ((word & 0xffe0ffe0) == 0xaa0003e0)
        op_set(op, OP_ADD, or_zero(field_d(word)), other, 0);
    else if (is_extended && is_wide(word) && bits_at(word, 10, 6) == 0x18)
        op_add_register(op, field_d(word), field_n(word), bits_at(word, 30, 1), other);
    else if (!compares && !signs)
        op_clobber(op, is_extended ? field_d(word) : or_zero(field_d(word)));
}

static bool moves_from_vector(uint32_t word)
{
    const unsigned from_integer = 1 << 2 | 1 << 3 | 1 << 7;
    bool converts = (word & 0x7f20fc00) == 0x1e200000 || (word & 0x7f200000) == 0x1e000000;
    return (converts && !(from_integer >> bits_at(word, 16, 3) & 1)) ||
           (word & 0xbfe0ec00) == 0x0e002c00;
}

void aarch64_decode(uint32_t word, uint64_t pc, struct operation *op)
{
    *op = operation_of_length(4);
    unsigned group = bits_at(word, 25, 4);
    if (group == 8 || group == 9)
        decode_immediate(word, pc, op);
    else if (group == 10 || group == 11)
        decode_control(word, pc, op);
    else if ((group & 5) == 4)
        decode_transfer(word, op);
    else if (group % 8 == 5)
        decode_register(word, op);
    else if (group % 8 == 7 && moves_from_vector(word))
        op_clobber(op, or_zero(field_d(word)));
    else if ((word & 0xffa0f800) == 0x04205000) /* SVE's addvl and addpl */
        op_clobber(op, field_d(word));
    else if (group < 4 && group != 2)
        op->kind = OP_STOP;
}
