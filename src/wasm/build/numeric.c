/* Numeric instructions. Whatever can trap gets explicit checks, so the operations themselves do
 * not. */
#include "wasm/build/builder.h"

static uint64_t sign_bit(unsigned type)
{
    return 1ULL << (8 * ir_size_of(type) - 1);
}

static ir_ref with_constant(const struct builder *builder, enum ir_op op, ir_ref a, uint64_t bits)
{
    uint8_t type = build_type_of(builder, a);
    return BUILD(builder, op, type, 0, a, ir_constant(builder->graph, type, bits));
}

static uint64_t float_bits(unsigned type, double value)
{
    float narrow = (float)value;
    uint64_t bits = 0;
    memcpy(&bits, type == IR_F32 ? (void *)&narrow : (void *)&value, ir_size_of(type));
    return bits;
}

static ir_ref build_division(const struct builder *builder, enum ir_op op, ir_ref a, ir_ref b)
{
    uint8_t type = build_type_of(builder, a);
    build_check(builder, FW_WASM_TRAP_DIVIDE_BY_ZERO, build_test(builder, IR_EQ, b, 0));
    if (op == IR_SDIV) {
        ir_ref is_least = build_test(builder, IR_EQ, a, sign_bit(type));
        ir_ref negates = build_test(builder, IR_EQ, b, UINT64_MAX);
        build_check(builder, FW_WASM_TRAP_OVERFLOW,
                    BUILD(builder, IR_AND, IR_I32, 0, is_least, negates));
    } else if (op == IR_SREM) {
        ir_ref negates = build_test(builder, IR_EQ, b, UINT64_MAX);
        b = BUILD(builder, IR_SELECT, type, 0, negates, ir_constant(builder->graph, type, 1), b);
    }
    return BUILD(builder, op, type, 0, a, b);
}

/* `number` counts from clz. */
static ir_ref integer_arithmetic(const struct builder *builder, unsigned number, ir_ref a, ir_ref b)
{
    static const uint8_t ops[] = {IR_CLZ,  IR_CTZ,  IR_POPCNT, IR_ADD,  IR_SUB,  IR_MUL,
                                  IR_SDIV, IR_UDIV, IR_SREM,   IR_UREM, IR_AND,  IR_OR,
                                  IR_XOR,  IR_SHL,  IR_SAR,    IR_SHR,  IR_ROTL, IR_ROTR};
    if (ir_ops[ops[number]].traits & IR_IS_GUARDED)
        return build_division(builder, ops[number], a, b);
    return BUILD(builder, ops[number], build_type_of(builder, a), 0, a, b);
}

/* `number` counts from abs. */
static ir_ref float_arithmetic(const struct builder *builder, unsigned number, ir_ref a, ir_ref b)
{
    static const uint8_t ops[] = {IR_SQRT, IR_ADD, IR_SUB, IR_MUL, IR_FDIV, IR_MIN, IR_MAX};
    static const uint8_t modes[] = {IR_CEIL, IR_FLOOR, IR_TRUNC, IR_NEAREST};
    uint8_t type = build_type_of(builder, a);
    unsigned opcode = WASM_F32_ABS + number;
    if (opcode == WASM_F32_NEG)
        return with_constant(builder, IR_XOR, a, sign_bit(type));
    if (opcode >= WASM_F32_CEIL && opcode <= WASM_F32_NEAREST)
        return BUILD(builder, IR_ROUND, type, modes[opcode - WASM_F32_CEIL], a);
    if (opcode >= WASM_F32_SQRT && opcode <= WASM_F32_MAX)
        return BUILD(builder, ops[opcode - WASM_F32_SQRT], type, 0, a, b);
    ir_ref magnitude = with_constant(builder, IR_AND, a, ~sign_bit(type));
    return opcode == WASM_F32_ABS ? magnitude
                                  : BUILD(builder, IR_OR, type, 0, magnitude,
                                          with_constant(builder, IR_AND, b, sign_bit(type)));
}

/* `number` counts from eqz. */
static ir_ref integer_test(const struct builder *builder, unsigned number, ir_ref a, ir_ref b)
{
    static const uint8_t conditions[] = {IR_EQ,    IR_NE, IR_LT,        IR_BELOW, IR_GT,
                                         IR_ABOVE, IR_LE, IR_NOT_ABOVE, IR_GE,    IR_NOT_BELOW};
    return number == 0 ? build_test(builder, IR_EQ, a, 0)
                       : BUILD(builder, IR_CMP, IR_I32, conditions[number - 1], a, b);
}

/* `number` counts from eq. */
static ir_ref float_test(const struct builder *builder, unsigned number, ir_ref a, ir_ref b)
{
    static const uint8_t conditions[] = {IR_FEQ, IR_NOT_FEQ, IR_FLT, IR_FLT, IR_FLE, IR_FLE};
    bool is_greater = number > 1 && number % 2 == 1;
    return BUILD(builder, IR_CMP, IR_I32, conditions[number], is_greater ? b : a,
                 is_greater ? a : b);
}

/* For a float that fits. The machine converts only to signed integers. */
static ir_ref truncated(const struct builder *builder, uint8_t type, bool is_signed, ir_ref a)
{
    ir_ref small = BUILD(builder, IR_TRUNCATE, is_signed ? type : IR_I64, 0, a);
    if (is_signed || type == IR_I32)
        return is_signed ? small : BUILD(builder, IR_WRAP, IR_I32, 0, small);
    uint64_t half = float_bits(build_type_of(builder, a), 0x1p63);
    ir_ref rest = BUILD(builder, IR_TRUNCATE, type, 0, with_constant(builder, IR_SUB, a, half));
    ir_ref large = with_constant(builder, IR_XOR, rest, sign_bit(type));
    return BUILD(builder, IR_SELECT, type, 0, build_test(builder, IR_FLT, a, half), small, large);
}

static ir_ref truncation(const struct builder *builder, uint8_t type, bool is_signed,
                         bool saturates, ir_ref a)
{
    struct ir_graph *graph = builder->graph;
    uint8_t from = build_type_of(builder, a);
    double half = (double)sign_bit(type);
    /* Where no float lies within one below the least integer, that is the bound itself. */
    bool is_inclusive = is_signed && (from == IR_F32 || type == IR_I64);
    double low = !is_signed ? -1 : is_inclusive ? -half : -half - 1;
    ir_ref is_nan = BUILD(builder, IR_CMP, IR_I32, IR_NOT_FEQ, a, a);
    ir_ref is_high =
        build_test(builder, IR_NOT_FLT, a, float_bits(from, is_signed ? half : 2 * half));
    ir_ref is_low = BUILD(builder, IR_CMP, IR_I32, is_inclusive ? IR_NOT_FLE : IR_NOT_FLT,
                          ir_constant(graph, from, float_bits(from, low)), a);
    if (!saturates) {
        build_check(builder, FW_WASM_TRAP_INVALID_CONVERSION, is_nan);
        build_check(builder, FW_WASM_TRAP_OVERFLOW, is_high);
        build_check(builder, FW_WASM_TRAP_OVERFLOW, is_low);
        return truncated(builder, type, is_signed, a);
    }
    uint64_t least = is_signed ? sign_bit(type) : 0;
    ir_ref value = truncated(builder, type, is_signed, a);
    value = BUILD(builder, IR_SELECT, type, 0, is_high, ir_constant(graph, type, least - 1), value);
    value = BUILD(builder, IR_SELECT, type, 0, is_low, ir_constant(graph, type, least), value);
    return BUILD(builder, IR_SELECT, type, 0, is_nan, ir_constant(graph, type, 0), value);
}

static ir_ref conversion(const struct builder *builder, uint8_t type, bool is_signed, ir_ref a)
{
    if (is_signed || build_type_of(builder, a) == IR_I32)
        return BUILD(builder, IR_CONVERT, type, 0,
                     is_signed ? a : BUILD(builder, IR_ZEXT, IR_I64, 0, a));
    /* Half of it rounds as it does, if the bit that is lost stays as the lowest. */
    ir_ref lowest = with_constant(builder, IR_AND, a, 1);
    ir_ref halved = BUILD(builder, IR_OR, IR_I64, 0, with_constant(builder, IR_SHR, a, 1), lowest);
    ir_ref half = BUILD(builder, IR_CONVERT, type, 0, halved);
    ir_ref large = BUILD(builder, IR_ADD, type, 0, half, half);
    ir_ref small = BUILD(builder, IR_CONVERT, type, 0, a);
    return BUILD(builder, IR_SELECT, type, 0, build_test(builder, IR_LT, a, 0), large, small);
}

static ir_ref numeric(const struct builder *builder, unsigned opcode, ir_ref a, ir_ref b)
{
    uint8_t type = build_type(*wasm_operations[opcode].result);
    switch (opcode) {
    case WASM_I32_EQZ ... WASM_I64_GE_U:
        return integer_test(builder, (opcode - WASM_I32_EQZ) % (WASM_I64_EQZ - WASM_I32_EQZ), a, b);
    case WASM_F32_EQ ... WASM_F64_GE:
        return float_test(builder, (opcode - WASM_F32_EQ) % (WASM_F64_EQ - WASM_F32_EQ), a, b);
    case WASM_I32_CLZ ... WASM_I64_ROTR:
        return integer_arithmetic(builder, opcode - (type == IR_I32 ? WASM_I32_CLZ : WASM_I64_CLZ),
                                  a, b);
    case WASM_F32_ABS ... WASM_F64_COPYSIGN:
        return float_arithmetic(builder, opcode - (type == IR_F32 ? WASM_F32_ABS : WASM_F64_ABS), a,
                                b);
    case WASM_I32_TRUNC_F32_S ... WASM_I32_TRUNC_F64_U:
    case WASM_I64_TRUNC_F32_S ... WASM_I64_TRUNC_F64_U:
    case WASM_I32_TRUNC_SAT_F32_S ... WASM_I64_TRUNC_SAT_F64_U:
        return truncation(builder, type, opcode % 2 == 0, opcode >= WASM_FIRST_PREFIXED, a);
    case WASM_F32_CONVERT_I32_S ... WASM_F32_CONVERT_I64_U:
    case WASM_F64_CONVERT_I32_S ... WASM_F64_CONVERT_I64_U:
        return conversion(builder, type, opcode % 2 == (type == IR_F64), a);
    case WASM_I32_WRAP_I64:
        return BUILD(builder, IR_WRAP, type, 0, a);
    case WASM_I64_EXTEND_I32_U:
        return BUILD(builder, IR_ZEXT, type, 0, a);
    case WASM_F32_DEMOTE_F64:
    case WASM_F64_PROMOTE_F32:
        return BUILD(builder, IR_RESIZE, type, 0, a);
    case WASM_I32_REINTERPRET_F32 ... WASM_F64_REINTERPRET_I64:
        return BUILD(builder, IR_BITCAST, type, 0, a);
    case WASM_I32_EXTEND8_S:
    case WASM_I64_EXTEND8_S:
        return BUILD(builder, IR_SEXT, type, IR_S8, a);
    case WASM_I32_EXTEND16_S:
    case WASM_I64_EXTEND16_S:
        return BUILD(builder, IR_SEXT, type, IR_S16, a);
    default:
        return BUILD(builder, IR_SEXT, type, IR_S32, a);
    }
}

void build_numeric(const struct builder *builder, uint8_t opcode)
{
    ir_ref b = wasm_operations[opcode].operand_count == 2 ? build_pop(builder) : 0;
    ir_ref a = build_pop(builder);
    build_push(builder, numeric(builder, opcode, a, b));
}
