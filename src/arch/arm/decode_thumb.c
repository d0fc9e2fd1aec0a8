#include "arch/arm/decode.h"

enum { DATA_ORR = 2, DATA_ORN = 3, DATA_ADD = 8, DATA_SUB = 13 };
enum { PLAIN_ADD = 0, PLAIN_MOVW = 4, PLAIN_SUB = 10, PLAIN_MOVT = 12 };

static const struct indexing at_offset = {.is_before = true, .adds = true};

static uint32_t aligned_pc(uint32_t pc)
{
    return (pc + 4) & ~3u;
}

/* ---- 16 bits ---- */

static void decode_arithmetic(uint32_t half, bool in_block, struct operation *op)
{
    unsigned low = bits_at(half, 0, 3);
    unsigned high = bits_at(half, 8, 3);
    int32_t byte = (int32_t)(half & 0xff);
    bool subtracts = bits_at(half, 9, 1);
    int32_t third = (int32_t)bits_at(half, 6, 3);
    op->sets_flags = !in_block || half >> 11 == 5;
    if (half >> 6 == 0)
        op_set(op, OP_ADD, low, bits_at(half, 3, 3), 0);
    else if (half >> 11 < 3)
        op_clobber(op, low);
    else if (half >> 10 == 6)
        op_add_register(op, low, bits_at(half, 3, 3), subtracts, (unsigned)third);
    else if (half >> 10 == 7)
        op_set(op, OP_ADD, low, bits_at(half, 3, 3), subtracts ? -third : third);
    else if (half >> 11 == 4)
        op_set(op, OP_ADD, high, REGISTER_ZERO, byte);
    else if (half >> 11 != 5)
        op_set(op, OP_ADD, high, high, half >> 11 == 6 ? byte : -byte);
}

static void decode_registers(uint32_t half, uint32_t pc, bool in_block, struct operation *op)
{
    const uint32_t comparisons = 1 << 8 | 1 << 10 | 1 << 11;
    unsigned target = bits_at(half, 7, 1) << 3 | bits_at(half, 0, 3);
    unsigned source = bits_at(half, 3, 4);
    unsigned form = bits_at(half, 8, 3);
    if (form < 4) {
        bool compares = comparisons >> bits_at(half, 6, 4) & 1;
        op->sets_flags = compares || !in_block;
        op_clobber(op, compares ? REGISTER_ZERO : bits_at(half, 0, 3));
    } else if (form == 4) {
        op_add_register(op, target, target, false, source);
    } else if (form == 5) {
        op->sets_flags = true;
    } else if (form == 7 && bits_at(half, 7, 1)) {
        op->kind = OP_CALL;
    } else if (form == 7 && source == FW_ARM_PC) {
        op_go(op, OP_BRANCH, aligned_pc(pc));
    } else {
        op_set(op, OP_ADD, form == 6 ? target : FW_ARM_PC, source, 0);
    }
}

static void decode_narrow_multiple(bool loads, unsigned base, bool descends, uint32_t list,
                                   struct operation *op)
{
    bool writes_back = !(loads && (list >> base & 1));
    arm_decode_multiple((descends ? 1u << 24 : 1u << 23) | (uint32_t)writes_back << 21 |
                            (uint32_t)loads << 20 | base << 16 | list,
                        op);
}

static void decode_miscellaneous(uint32_t half, uint32_t pc, struct operation *op)
{
    unsigned form = bits_at(half, 8, 4);
    int32_t size = 4 * (int32_t)(half & 0x7f);
    if (form == 0)
        op_set(op, OP_ADD, FW_ARM_SP, FW_ARM_SP, bits_at(half, 7, 1) ? -size : size);
    else if ((form & 5) == 1)
        op_go(op, OP_BRANCH_MAYBE, pc + 4 + (bits_at(half, 9, 1) << 6 | bits_at(half, 3, 5) << 1));
    else if (form == 2 || form == 10)
        op_clobber(op, bits_at(half, 0, 3));
    else if ((form & 6) == 4)
        decode_narrow_multiple(form >= 8, FW_ARM_SP, form < 8,
                               (half & 0xff) | (form & 1) << (form >= 8 ? FW_ARM_PC : FW_ARM_LR),
                               op);
    else if (form == 15 && (half & 0xf) != 0)
        op_set(op, OP_IT, REGISTER_ZERO, REGISTER_ZERO, (int32_t)(half & 0xff));
    else if (form != 15 && form != 6)
        op->kind = OP_STOP;
}

static void decode_conditional_branch(uint32_t half, uint32_t pc, struct operation *op)
{
    unsigned condition = bits_at(half, 8, 4);
    if (condition >= CONDITION_ALWAYS) {
        op->kind = condition == CONDITION_ALWAYS ? OP_STOP : OP_SYSTEM_CALL;
        return;
    }
    op->condition = (uint8_t)condition;
    op_go(op, OP_BRANCH, pc + 4 + 2 * (uint32_t)signed_bits(half, 8));
}

void thumb_decode_narrow(uint32_t half, uint32_t pc, bool in_block, struct operation *op)
{
    *op = operation_of_length(2);
    unsigned group = half >> 12;
    bool loads = bits_at(half, 11, 1);
    unsigned low = bits_at(half, 0, 3);
    unsigned high = bits_at(half, 8, 3);
    uint32_t words = 4 * (half & 0xff);
    if (group < 4)
        decode_arithmetic(half, in_block, op);
    else if (group == 4 && !loads)
        decode_registers(half, pc, in_block, op);
    else if (group == 4 || group == 9)
        arm_decode_transfer(op, loads, high, REGISTER_ZERO, group == 4 ? FW_ARM_PC : FW_ARM_SP,
                            at_offset, words, aligned_pc(pc));
    else if (group == 6)
        arm_decode_transfer(op, loads, low, REGISTER_ZERO, bits_at(half, 3, 3), at_offset,
                            4 * bits_at(half, 6, 5), 0);
    else if (group < 9)
        op_clobber(op, (group == 5 ? bits_at(half, 9, 3) >= 3 : loads) ? low : REGISTER_ZERO);
    else if (group == 10)
        arm_decode_add(op, high, loads ? FW_ARM_SP : FW_ARM_PC, words, aligned_pc(pc));
    else if (group == 11)
        decode_miscellaneous(half, pc, op);
    else if (group == 12)
        decode_narrow_multiple(loads, high, false, half & 0xff, op);
    else if (group == 13)
        decode_conditional_branch(half, pc, op);
    else
        op_go(op, OP_BRANCH, pc + 4 + 2 * (uint32_t)signed_bits(half, 11));
}

/* ---- 32 bits ---- */

static void decode_double_or_exclusive(uint32_t word, uint32_t pc, struct operation *op)
{
    struct indexing indexing = {bits_at(word, 24, 1), bits_at(word, 23, 1), bits_at(word, 21, 1)};
    bool loads = bits_at(word, 20, 1);
    unsigned first = bits_at(word, 12, 4);
    unsigned second = bits_at(word, 8, 4);
    if (indexing.is_before || indexing.writes_back) {
        arm_decode_transfer(op, loads, first, second, bits_at(word, 16, 4), indexing,
                            4 * (word & 0xff), aligned_pc(pc));
    } else if ((word & 0xffffffe0) == 0xe8dff000) { /* tbb and tbh */
        arm_decode_switch(word, pc + 4, 1 + (int32_t)bits_at(word, 4, 1), op);
    } else if ((word & 0xfff0ffe0) == 0xe8d0f000) {
        op_clobber(op, FW_ARM_PC);
    } else {
        arm_clobber_unless_pc(op, loads ? first : FW_ARM_PC);
        arm_clobber_unless_pc(op, !loads && indexing.adds ? bits_at(word, 0, 4) : second);
    }
}

static void decode_shifted_register(uint32_t word, struct operation *op)
{
    unsigned opcode = bits_at(word, 21, 4);
    unsigned target = bits_at(word, 8, 4);
    unsigned base = bits_at(word, 16, 4);
    bool is_plain = (word & 0x70f0) == 0 && target != FW_ARM_PC;
    op->sets_flags = bits_at(word, 20, 1);
    if (is_plain && (opcode == DATA_ADD || opcode == DATA_SUB))
        op_add_register(op, target, base, opcode == DATA_SUB, bits_at(word, 0, 4));
    else if (is_plain && opcode == DATA_ORR && base == FW_ARM_PC)
        op_set(op, OP_ADD, target, bits_at(word, 0, 4), 0);
    else
        arm_clobber_unless_pc(op, target);
}

static uint32_t twelve_bits(uint32_t word)
{
    return bits_at(word, 26, 1) << 11 | bits_at(word, 12, 3) << 8 | (word & 0xff);
}

static uint32_t expand_immediate(uint32_t bits)
{
    static const uint32_t patterns[] = {1, 0x00010001, 0x01000100, 0x01010101};
    unsigned rotation = bits >> 7;
    return rotation < 8 ? (bits & 0xff) * patterns[bits >> 8]
                        : ((bits & 0x7f) | 0x80) << (32 - rotation);
}

static void decode_immediate(uint32_t word, uint32_t pc, struct operation *op)
{
    unsigned target = bits_at(word, 8, 4);
    unsigned base = bits_at(word, 16, 4);
    bool is_plain = bits_at(word, 25, 1);
    unsigned opcode = is_plain ? bits_at(word, 20, 5) : bits_at(word, 21, 4);
    uint32_t value = is_plain ? twelve_bits(word) : expand_immediate(twelve_bits(word));
    bool adds = opcode == (is_plain ? PLAIN_ADD : DATA_ADD);
    op->sets_flags = !is_plain && bits_at(word, 20, 1);
    if (target == FW_ARM_PC)
        return;
    if (adds || opcode == (is_plain ? PLAIN_SUB : DATA_SUB))
        arm_decode_add(op, target, base, adds ? value : -value, aligned_pc(pc));
    else if (is_plain && (opcode == PLAIN_MOVW || opcode == PLAIN_MOVT))
        op_set(op, opcode == PLAIN_MOVW ? OP_ADD : OP_HIGH_HALF, target, REGISTER_ZERO,
               (int32_t)(base << 12 | value));
    else if (!is_plain && base == FW_ARM_PC && (opcode == DATA_ORR || opcode == DATA_ORN))
        op_set(op, OP_ADD, target, REGISTER_ZERO, (int32_t)(opcode == DATA_ORR ? value : ~value));
    else
        op_clobber(op, target);
}

static void decode_branch(uint32_t word, uint32_t pc, struct operation *op)
{
    uint32_t sign = bits_at(word, 26, 1);
    uint32_t j1 = bits_at(word, 13, 1);
    uint32_t j2 = bits_at(word, 11, 1);
    uint32_t far = sign << 23 | (uint32_t)(j1 == sign) << 22 | (uint32_t)(j2 == sign) << 21 |
                   bits_at(word, 16, 10) << 11 | (word & 0x7ff);
    uint32_t near = sign << 19 | j2 << 18 | j1 << 17 | bits_at(word, 16, 6) << 11 | (word & 0x7ff);
    bool links = bits_at(word, 14, 1);
    bool stays_thumb = bits_at(word, 12, 1);
    if (links || stays_thumb) {
        op_go(op, links ? OP_CALL : OP_BRANCH,
              (stays_thumb ? pc + 4 : aligned_pc(pc)) + 2 * (uint32_t)signed_bits(far, 24));
    } else if (bits_at(word, 22, 4) < CONDITION_ALWAYS) {
        op->condition = (uint8_t)bits_at(word, 22, 4);
        op_go(op, OP_BRANCH, pc + 4 + 2 * (uint32_t)signed_bits(near, 20));
    } else if (sign) {
        op->kind = OP_STOP;
    } else if (bits_at(word, 21, 4) == 0xf) { /* mrs */
        arm_clobber_unless_pc(op, bits_at(word, 8, 4));
    } else {
        op->sets_flags = bits_at(word, 21, 4) == 0xc; /* msr */
    }
}

static void decode_single(uint32_t word, uint32_t pc, struct operation *op)
{
    bool loads = bits_at(word, 20, 1);
    bool is_word = bits_at(word, 21, 2) == 2;
    unsigned target = bits_at(word, 12, 4);
    unsigned base = bits_at(word, 16, 4);
    bool is_long = bits_at(word, 23, 1) || base == FW_ARM_PC;
    bool is_immediate = is_long || bits_at(word, 11, 1);
    struct indexing indexing = {true, bits_at(word, 23, 1), false};
    if (!is_long)
        indexing = (struct indexing){bits_at(word, 10, 1), bits_at(word, 9, 1),
                                     is_immediate && bits_at(word, 8, 1)};
    if (is_word && is_immediate) {
        arm_decode_transfer(op, loads, target, REGISTER_ZERO, base, indexing,
                            word & (is_long ? 0xfff : 0xff), aligned_pc(pc));
        return;
    }
    if (loads && (is_word || target != FW_ARM_PC)) /* or else it only prefetches */
        op_clobber(op, target);
    if (indexing.writes_back)
        op_clobber(op, base);
}

void thumb_decode_wide(uint32_t word, uint32_t pc, struct operation *op)
{
    *op = operation_of_length(4);
    unsigned top = word >> 24;
    bool is_multiple = top / 2 == 0xe8 / 2 && !bits_at(word, 22, 1);
    if (is_multiple && bits_at(word, 24, 1) == bits_at(word, 23, 1)) {
        op->kind = OP_STOP;
    } else if (is_multiple) {
        arm_decode_multiple(word, op);
    } else if (top < 0xea) {
        decode_double_or_exclusive(word, pc, op);
    } else if (top < 0xec) {
        decode_shifted_register(word, op);
    } else if (top < 0xef) {
        arm_decode_coprocessor(word, aligned_pc(pc), op);
    } else if (top >= 0xf0 && top < 0xf8) {
        (bits_at(word, 15, 1) ? decode_branch : decode_immediate)(word, pc, op);
    } else if (top == 0xf9 && !bits_at(word, 20, 1)) {
        arm_decode_vector_transfer(word, op);
    } else if (top == 0xf8 || top == 0xf9) {
        decode_single(word, pc, op);
    } else if (top == 0xfa || top == 0xfb) {
        op->sets_flags = top == 0xfa && (word & 0x9000f0) == 0x100000;
        arm_clobber_unless_pc(op, bits_at(word, 8, 4));
        if (top == 0xfb && bits_at(word, 23, 1))
            arm_clobber_unless_pc(op, bits_at(word, 12, 4));
    }
}
