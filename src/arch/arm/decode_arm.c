#include "arch/arm/decode.h"

enum { DATA_SUB = 2, DATA_ADD = 4, DATA_TST = 8, DATA_CMN = 11, DATA_MOV = 13, DATA_MVN = 15 };

static int32_t with_sign(bool adds, uint32_t distance)
{
    return adds ? (int32_t)distance : -(int32_t)distance;
}

static void decode_literal(struct operation *op, unsigned target, uint32_t address, int32_t size)
{
    op_set(op, OP_LITERAL, target, REGISTER_ZERO, size);
    op->address = address;
}

void arm_decode_transfer(struct operation *op, bool loads, unsigned target, unsigned other,
                         unsigned base, struct indexing indexing, uint32_t distance,
                         uint32_t aligned_pc)
{
    int32_t offset = with_sign(indexing.adds, distance);
    if (base == FW_ARM_PC && loads) {
        decode_literal(op, target, aligned_pc + (uint32_t)offset, other == REGISTER_ZERO ? 4 : 8);
        op_clobber(op, other);
        return;
    }
    op_set(op, loads ? OP_LOAD : OP_STORE, target, base, indexing.is_before ? offset : 0);
    op->other = (uint8_t)other;
    op->is_pair = other != REGISTER_ZERO;
    op->writeback = indexing.writes_back ? offset : 0;
}

void arm_decode_multiple(uint32_t word, struct operation *op)
{
    bool adds = bits_at(word, 23, 1);
    int32_t size = 4 * __builtin_popcount(word & 0xffff);
    int32_t first = (adds ? 0 : -size) + (bits_at(word, 24, 1) == adds ? 4 : 0);
    op_set(op, bits_at(word, 20, 1) ? OP_LOAD : OP_STORE, REGISTER_ZERO, bits_at(word, 16, 4),
           first);
    op->list = word & 0xffff;
    op->writeback = bits_at(word, 21, 1) ? with_sign(adds, (uint32_t)size) : 0;
    if (op->list == 0)
        op->kind = OP_STOP;
}

void arm_decode_coprocessor(uint32_t word, uint32_t aligned_pc, struct operation *op)
{
    bool loads = bits_at(word, 20, 1);
    unsigned base = bits_at(word, 16, 4);
    int32_t offset = with_sign(bits_at(word, 23, 1), 4 * (word & 0xff));
    if (bits_at(word, 25, 1)) {
        if (loads && bits_at(word, 4, 1)) {
            op->sets_flags = bits_at(word, 12, 4) == FW_ARM_PC;
            arm_clobber_unless_pc(op, bits_at(word, 12, 4));
        }
    } else if (bits_at(word, 21, 4) == 2) { /* between two registers and a coprocessor */
        arm_clobber_unless_pc(op, loads ? bits_at(word, 12, 4) : FW_ARM_PC);
        arm_clobber_unless_pc(op, loads ? base : FW_ARM_PC);
    } else if (base == FW_ARM_PC) {
        decode_literal(op, REGISTER_ZERO, aligned_pc + (uint32_t)offset,
                       bits_at(word, 8, 1) ? 8 : 4);
    } else if (bits_at(word, 21, 1)) {
        op->base = (uint8_t)base;
        op->writeback = offset;
    }
}

void arm_decode_vector_transfer(uint32_t word, struct operation *op)
{
    if (bits_at(word, 0, 4) != FW_ARM_PC)
        arm_clobber_unless_pc(op, bits_at(word, 16, 4));
}

void arm_decode_add(struct operation *op, unsigned target, unsigned base, uint32_t addend,
                    uint32_t aligned_pc)
{
    op_set(op, OP_ADD, target, base, (int32_t)addend);
    if (base == FW_ARM_PC)
        op_go(op, OP_ADDRESS, aligned_pc + addend);
}

static void decode_data(uint32_t word, uint32_t pc, struct operation *op)
{
    unsigned opcode = bits_at(word, 21, 4);
    unsigned target = bits_at(word, 12, 4);
    unsigned base = bits_at(word, 16, 4);
    bool is_immediate = bits_at(word, 25, 1);
    bool is_plain = !is_immediate && bits_at(word, 4, 8) == 0;
    unsigned rotation = 2 * bits_at(word, 8, 4);
    uint32_t value = (word & 0xff) >> rotation | (word & 0xff) << (-rotation % 32);
    op->sets_flags = bits_at(word, 20, 1);
    if (opcode >= DATA_TST && opcode <= DATA_CMN)
        return;
    if (is_immediate && (opcode == DATA_ADD || opcode == DATA_SUB)) {
        arm_decode_add(op, target, base, opcode == DATA_ADD ? value : -value, pc + 8);
    } else if (is_immediate && (opcode == DATA_MOV || opcode == DATA_MVN)) {
        op_set(op, OP_ADD, target, REGISTER_ZERO, (int32_t)(opcode == DATA_MOV ? value : ~value));
    } else if (opcode == DATA_ADD && target == FW_ARM_PC && base == FW_ARM_PC) {
        arm_decode_switch(word, pc + 8, 4, op);
    } else if (is_plain && opcode == DATA_MOV) {
        op_set(op, OP_ADD, target, bits_at(word, 0, 4), 0);
    } else if (is_plain && (opcode == DATA_ADD || opcode == DATA_SUB)) {
        op_add_register(op, target, base, opcode == DATA_SUB, bits_at(word, 0, 4));
    } else {
        op_clobber(op, target);
    }
}

static struct indexing indexing_of(uint32_t word)
{
    bool is_before = bits_at(word, 24, 1);
    return (struct indexing){is_before, bits_at(word, 23, 1), !is_before || bits_at(word, 21, 1)};
}

/* A transfer that tells nothing of a frame: of part of a register, or at a computed address. */
static void decode_vague_transfer(uint32_t word, bool loads, struct operation *op)
{
    if (loads)
        op_clobber(op, bits_at(word, 12, 4));
    if (indexing_of(word).writes_back)
        arm_clobber_unless_pc(op, bits_at(word, 16, 4));
}

static void decode_single(uint32_t word, uint32_t pc, struct operation *op)
{
    bool loads = bits_at(word, 20, 1);
    bool is_indexed = bits_at(word, 25, 1);
    if (is_indexed && loads && bits_at(word, 12, 8) == 0xff) {
        arm_decode_switch(word, pc + 8, 4, op);
    } else if (is_indexed || bits_at(word, 22, 1)) {
        decode_vague_transfer(word, loads, op);
    } else {
        arm_decode_transfer(op, loads, bits_at(word, 12, 4), REGISTER_ZERO, bits_at(word, 16, 4),
                            indexing_of(word), word & 0xfff, pc + 8);
    }
}

static void decode_multiply_or_extra_transfer(uint32_t word, uint32_t pc, struct operation *op)
{
    unsigned low = bits_at(word, 12, 4);
    unsigned form = bits_at(word, 5, 2);
    bool is_double = !bits_at(word, 20, 1) && form >= 2;
    if (form == 0 && !bits_at(word, 24, 1)) {
        op->sets_flags = bits_at(word, 20, 1);
        arm_clobber_unless_pc(op, bits_at(word, 16, 4));
        if (bits_at(word, 23, 1) || bits_at(word, 21, 3) == 2)
            arm_clobber_unless_pc(op, low);
    } else if (form == 0) { /* exclusive */
        arm_clobber_unless_pc(op, low);
        if (bits_at(word, 20, 4) == 0xb)
            arm_clobber_unless_pc(op, low | 1);
    } else if (is_double && bits_at(word, 22, 1)) {
        arm_decode_transfer(op, form == 2, low, low | 1, bits_at(word, 16, 4), indexing_of(word),
                            bits_at(word, 8, 4) << 4 | bits_at(word, 0, 4), pc + 8);
    } else {
        decode_vague_transfer(word, is_double ? form == 2 : bits_at(word, 20, 1), op);
        if (is_double && form == 2)
            arm_clobber_unless_pc(op, low | 1);
    }
}

static void decode_miscellaneous(uint32_t word, struct operation *op)
{
    unsigned form = bits_at(word, 4, 4);
    unsigned variant = bits_at(word, 21, 2);
    if (form >= 8) { /* multiplies halfwords */
        arm_clobber_unless_pc(op, bits_at(word, 16, 4));
        arm_clobber_unless_pc(op, variant == 2 ? bits_at(word, 12, 4) : FW_ARM_PC);
    } else if (form == 1 && variant == 1) {
        op_set(op, OP_ADD, FW_ARM_PC, bits_at(word, 0, 4), 0);
    } else if (form == 3 && variant == 1) {
        op->kind = OP_CALL;
    } else if (form == 7) {
        op->kind = OP_STOP;
    } else {
        op->sets_flags = form == 0;
        arm_clobber_unless_pc(op, bits_at(word, 12, 4));
    }
}

static void decode_media(uint32_t word, struct operation *op)
{
    unsigned group = bits_at(word, 20, 5);
    bool multiplies = group >= 0x10 && group <= 0x18;
    if (group == 0x1f && bits_at(word, 5, 3) == 7)
        op->kind = OP_STOP;
    arm_clobber_unless_pc(op, bits_at(word, multiplies ? 16 : 12, 4));
    if (group == 0x14)
        arm_clobber_unless_pc(op, bits_at(word, 12, 4));
}

static uint32_t branch_target(uint32_t word, uint32_t pc)
{
    return pc + 8 + 4 * (uint32_t)signed_bits(word, 24);
}

static void decode_unconditional(uint32_t word, uint32_t pc, struct operation *op)
{
    unsigned group = bits_at(word, 24, 4);
    op->condition = CONDITION_ALWAYS;
    if (group == 0xa || group == 0xb)
        op_go(op, OP_CALL, branch_target(word, pc) + 2 * (group & 1) + 1);
    else if (group == 4 && !bits_at(word, 20, 1))
        arm_decode_vector_transfer(word, op);
    else if (group == 0 || group == 8 || group == 9 || group == 0xf)
        op->kind = OP_STOP;
}

void arm_decode(uint32_t word, uint32_t pc, struct operation *op)
{
    *op = operation_of_length(4);
    op->condition = (uint8_t)(word >> 28);
    unsigned group = bits_at(word, 25, 3);
    bool is_no_data = (word & 0x01900000) == 0x01000000; /* would be a comparison without flags */
    uint32_t half = bits_at(word, 16, 4) << 12 | (word & 0xfff);
    if (op->condition > CONDITION_ALWAYS)
        decode_unconditional(word, pc, op);
    else if (group == 0 && (word & 0x90) == 0x90)
        decode_multiply_or_extra_transfer(word, pc, op);
    else if (group == 0 && is_no_data)
        decode_miscellaneous(word, op);
    else if (group == 1 && is_no_data && !bits_at(word, 21, 1))
        op_set(op, bits_at(word, 22, 1) ? OP_HIGH_HALF : OP_ADD, bits_at(word, 12, 4),
               REGISTER_ZERO, (int32_t)half);
    else if (group == 1 && is_no_data)
        op->sets_flags = bits_at(word, 16, 4) != 0; /* or else it is a hint */
    else if (group <= 1)
        decode_data(word, pc, op);
    else if (group == 3 && bits_at(word, 4, 1))
        decode_media(word, op);
    else if (group <= 3)
        decode_single(word, pc, op);
    else if (group == 4)
        arm_decode_multiple(word, op);
    else if (group == 5)
        op_go(op, bits_at(word, 24, 1) ? OP_CALL : OP_BRANCH, branch_target(word, pc));
    else if (bits_at(word, 24, 4) == 0xf)
        op->kind = OP_SYSTEM_CALL;
    else
        arm_decode_coprocessor(word, pc + 8, op);
}
