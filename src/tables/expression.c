#include "tables/expression.h"

struct reader expression_open(const struct cfi_section *section, uint32_t offset)
{
    struct reader reader = reader_between(section->bytes, offset, section->bytes.size);
    uint64_t size = read_uleb(&reader);
    if (size > reader_left(&reader))
        reader_fail(&reader);
    else
        reader.end = reader.offset + (size_t)size;
    return reader;
}

static struct expression_op constant(uint64_t value)
{
    return (struct expression_op){DW_OP_constu, 0, 1, value, 0};
}

static struct expression_op register_plus(uint64_t column, int64_t offset)
{
    return (struct expression_op){DW_OP_bregx, 0, 1, (uint64_t)offset, column};
}

static struct expression_op operation(uint8_t opcode, unsigned pops, unsigned pushes,
                                      uint64_t operand)
{
    return (struct expression_op){opcode, (uint8_t)pops, (uint8_t)pushes, operand, 0};
}

static struct expression_op pick(unsigned index)
{
    index = MIN(index, MAX_EXPRESSION_DEPTH);
    return operation(DW_OP_pick, index + 1, index + 2, index);
}

static struct expression_op decode(const struct cfi_section *section, struct reader *reader)
{
    uint8_t opcode = read_u8(reader);
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return constant(opcode - DW_OP_lit0);
    case DW_OP_addr:
        return constant(read_word(reader, section->address_size) + section->bias);
    case DW_OP_GNU_encoded_addr: {
        uint8_t encoding = read_u8(reader);
        uint64_t address = cfi_read_pointer(section, reader, encoding, section->address_size, 0);
        return encoding & DW_EH_PE_indirect ? operation(opcode, 0, 1, address) : constant(address);
    }
    case DW_OP_const1u:
        return constant(read_u8(reader));
    case DW_OP_const1s:
        return constant((uint64_t)(int8_t)read_u8(reader));
    case DW_OP_const2u:
        return constant(read_u16(reader));
    case DW_OP_const2s:
        return constant((uint64_t)(int16_t)read_u16(reader));
    case DW_OP_const4u:
        return constant(read_u32(reader));
    case DW_OP_const4s:
        return constant((uint64_t)(int32_t)read_u32(reader));
    case DW_OP_const8u:
    case DW_OP_const8s:
        return constant(read_u64(reader));
    case DW_OP_constu:
        return constant(read_uleb(reader));
    case DW_OP_consts:
        return constant((uint64_t)read_sleb(reader));
    case DW_OP_reg0 ... DW_OP_reg31:
        return register_plus(opcode - DW_OP_reg0, 0);
    case DW_OP_regx:
        return register_plus(read_uleb(reader), 0);
    case DW_OP_breg0 ... DW_OP_breg31:
        return register_plus(opcode - DW_OP_breg0, read_sleb(reader));
    case DW_OP_bregx: {
        uint64_t column = read_uleb(reader);
        return register_plus(column, read_sleb(reader));
    }
    case DW_OP_dup:
        return pick(0);
    case DW_OP_over:
        return pick(1);
    case DW_OP_pick:
        return pick(read_u8(reader));
    case DW_OP_drop:
        return operation(opcode, 1, 0, 0);
    case DW_OP_swap:
        return operation(opcode, 2, 2, 0);
    case DW_OP_rot:
        return operation(opcode, 3, 3, 0);
    case DW_OP_deref:
        return operation(DW_OP_deref_size, 1, 1, section->address_size);
    case DW_OP_deref_size: {
        uint8_t size = read_u8(reader);
        return operation(size >= 1 && size <= section->address_size ? opcode : 0, 1, 1, size);
    }
    case DW_OP_abs:
    case DW_OP_neg:
    case DW_OP_not:
        return operation(opcode, 1, 1, 0);
    case DW_OP_plus_uconst:
        return operation(opcode, 1, 1, read_uleb(reader));
    case DW_OP_and ... DW_OP_mul:
    case DW_OP_or:
    case DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor:
    case DW_OP_eq ... DW_OP_ne:
        return operation(opcode, 2, 1, 0);
    case DW_OP_bra:
    case DW_OP_skip:
        return operation(opcode, opcode == DW_OP_bra, 0, (uint64_t)(int16_t)read_u16(reader));
    case DW_OP_nop:
        return operation(opcode, 0, 0, 0);
    default:
        return operation(0, 0, 0, 0);
    }
}

bool expression_decode(const struct cfi_section *section, struct reader *reader,
                       struct expression_op *op)
{
    *op = decode(section, reader);
    return op->opcode != 0 && !reader->failed;
}

static int64_t as_signed(unsigned address_size, uint64_t value)
{
    return address_size == 8 ? (int64_t)value : (int32_t)value;
}

/* `b` was on top, and is no zero divisor. */
static uint64_t binary(uint8_t opcode, unsigned address_size, uint64_t a, uint64_t b)
{
    int64_t signed_a = as_signed(address_size, a);
    int64_t signed_b = as_signed(address_size, b);
    switch (opcode) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case DW_OP_mod:
        return a % b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_a >> MIN(b, 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return signed_a < signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    default:
        return signed_a >= signed_b;
    }
}

/* `values` starts at the deepest value that the operation needs; its results go there too. */
static fw_walk_end compute(const struct expression_op *op, const struct expression_frame *frame,
                           uint64_t *values)
{
    unsigned address_size = frame->arch->address_size;
    switch (op->opcode) {
    case DW_OP_constu:
        values[0] = op->operand;
        break;
    case DW_OP_bregx:
        if (op->column == frame->arch->pc_column)
            values[0] = frame->registers->pc;
        else if (!registers_get(frame->registers, op->column, &values[0]))
            return FW_END_UNKNOWN_REGISTER;
        values[0] += op->operand;
        break;
    case DW_OP_deref_size:
        if (!memory_read_number(frame->memory, values[0], (size_t)op->operand, &values[0]))
            return FW_END_UNREADABLE;
        break;
    case DW_OP_GNU_encoded_addr:
        if (!memory_read_number(frame->memory, op->operand, address_size, &values[0]))
            return FW_END_UNREADABLE;
        break;
    case DW_OP_pick:
        values[op->pops] = values[0];
        break;
    case DW_OP_swap:
    case DW_OP_rot: {
        uint64_t top = values[op->pops - 1];
        for (unsigned i = op->pops - 1U; i > 0; i--)
            values[i] = values[i - 1];
        values[0] = top;
        break;
    }
    case DW_OP_abs:
    case DW_OP_neg:
        if (op->opcode == DW_OP_neg || as_signed(address_size, values[0]) < 0)
            values[0] = -values[0];
        break;
    case DW_OP_not:
        values[0] = ~values[0];
        break;
    case DW_OP_plus_uconst:
        values[0] += op->operand;
        break;
    default:
        if ((op->opcode == DW_OP_div || op->opcode == DW_OP_mod) && values[1] == 0)
            return FW_END_BAD_TABLE;
        values[0] = binary(op->opcode, address_size, values[0], values[1]);
    }
    values[0] = address_wrap(address_size, values[0]);
    return FW_END_NONE;
}

fw_walk_end expression_evaluate(const struct cfi_section *section, uint32_t offset,
                                const struct expression_frame *frame, const uint64_t *cfa,
                                uint64_t *value)
{
    struct reader reader = expression_open(section, offset);
    size_t start = reader.offset;
    uint64_t stack[MAX_EXPRESSION_DEPTH] = {0};
    unsigned depth = 0;
    if (cfa)
        stack[depth++] = *cfa;

    for (unsigned steps = 0; reader_left(&reader) > 0; steps++) {
        struct expression_op op;
        if (steps == MAX_EXPRESSION_STEPS || !expression_decode(section, &reader, &op) ||
            op.pops > depth || depth - op.pops + op.pushes > MAX_EXPRESSION_DEPTH)
            return FW_END_BAD_TABLE;
        depth -= op.pops;
        if (op.pushes > 0) {
            fw_walk_end end = compute(&op, frame, &stack[depth]);
            if (end != FW_END_NONE)
                return end;
            depth += op.pushes;
        } else if (op.opcode == DW_OP_skip || (op.opcode == DW_OP_bra && stack[depth] != 0)) {
            uint64_t target = reader.offset + op.operand;
            if (target < start || target > reader.end)
                return FW_END_BAD_TABLE;
            reader.offset = (size_t)target;
        }
    }
    if (depth == 0 || reader.failed)
        return FW_END_BAD_TABLE;
    *value = stack[depth - 1];
    return FW_END_NONE;
}

bool expression_is_offset_from(const struct cfi_section *section, uint32_t offset, unsigned column,
                               bool loads, int64_t *distance)
{
    struct reader reader = expression_open(section, offset);
    struct expression_op op;
    if (!expression_decode(section, &reader, &op) || op.opcode != DW_OP_bregx ||
        op.column != column)
        return false;
    *distance = (int64_t)op.operand;
    return (!loads || read_u8(&reader) == DW_OP_deref) && reader_left(&reader) == 0;
}
