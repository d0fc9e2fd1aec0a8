/* The one table of the IR's operations. */
#ifndef WASM_IR_OPS_H
#define WASM_IR_OPS_H

#include <stdbool.h>
#include <stdint.h>

/* An i32 in a register or a slot has zeroes above it. References and addresses are i64. */
enum ir_type { IR_VOID, IR_I32, IR_I64, IR_F32, IR_F64, IR_TYPE_COUNT };

enum ir_trait {
    IR_IS_PURE = 1 << 0, /* its operands alone give its value, wherever it is computed */
    IR_COMMUTES = 1 << 1,
    IR_IS_GUARDED = 1 << 2, /* pure, but only after the checks of its operands */
    IR_READS = 1 << 3,
    IR_WRITES = 1 << 4,
    IR_MAY_TRAP = 1 << 5,
    IR_ENDS_BLOCK = 1 << 6,
    IR_NO_BLOCK = 1 << 7, /* it is in no block */
    IR_HAS_IMMEDIATE = 1 << 8,
};

/* What a node's `detail` is. */
enum ir_detail {
    IR_BY_NOTHING,
    IR_BY_CONDITION,
    IR_BY_WIDTH,
    IR_BY_FIELD,
    IR_BY_CAUSE,
    IR_BY_MODE
};

// clang-format off
/* X(name, result, operands, detail, traits). The letters of types:
 *   -  none      i  i32      I  i64      n  an integer      f  a float      a  any      ?  any or none
 *   =  that of the result      1  that of the first operand      *  any number of any */
#define IR_OPS(X) \
    X(NOP,      '-', "",    NOTHING,   0) /* removed */ \
    X(COPY,     'a', "=",   NOTHING,   0) /* replaced by its operand */ \
    X(CONST,    'a', "",    NOTHING,   IR_NO_BLOCK) \
    X(INSTANCE, 'I', "",    NOTHING,   IR_NO_BLOCK) \
    X(PARAM,    'a', "",    NOTHING,   IR_HAS_IMMEDIATE) /* the number among its kind */ \
    X(PHI,      'a', "*",   NOTHING,   0) /* the immediate names its variable, for the allocator */ \
    X(ADD,      'a', "==",  NOTHING,   IR_IS_PURE | IR_COMMUTES) \
    X(SUB,      'a', "==",  NOTHING,   IR_IS_PURE) \
    X(MUL,      'a', "==",  NOTHING,   IR_IS_PURE | IR_COMMUTES) \
    X(MULHI,    'I', "==",  NOTHING,   IR_IS_PURE | IR_COMMUTES) /* unsigned */ \
    X(SDIV,     'n', "==",  NOTHING,   IR_IS_GUARDED) \
    X(UDIV,     'n', "==",  NOTHING,   IR_IS_GUARDED) \
    X(SREM,     'n', "==",  NOTHING,   IR_IS_GUARDED) \
    X(UREM,     'n', "==",  NOTHING,   IR_IS_GUARDED) \
    X(AND,      'a', "==",  NOTHING,   IR_IS_PURE | IR_COMMUTES) \
    X(OR,       'a', "==",  NOTHING,   IR_IS_PURE | IR_COMMUTES) \
    X(XOR,      'a', "==",  NOTHING,   IR_IS_PURE | IR_COMMUTES) \
    X(SHL,      'n', "==",  NOTHING,   IR_IS_PURE) /* counts are modulo the width */ \
    X(SAR,      'n', "==",  NOTHING,   IR_IS_PURE) \
    X(SHR,      'n', "==",  NOTHING,   IR_IS_PURE) \
    X(ROTL,     'n', "==",  NOTHING,   IR_IS_PURE) \
    X(ROTR,     'n', "==",  NOTHING,   IR_IS_PURE) \
    X(CLZ,      'n', "=",   NOTHING,   IR_IS_PURE) \
    X(CTZ,      'n', "=",   NOTHING,   IR_IS_PURE) \
    X(POPCNT,   'n', "=",   NOTHING,   IR_IS_PURE) \
    X(FDIV,     'f', "==",  NOTHING,   IR_IS_PURE) \
    X(MIN,      'f', "==",  NOTHING,   IR_IS_PURE) \
    X(MAX,      'f', "==",  NOTHING,   IR_IS_PURE) \
    X(SQRT,     'f', "=",   NOTHING,   IR_IS_PURE) \
    X(ROUND,    'f', "=",   MODE,      IR_IS_PURE) \
    X(CMP,      'i', "a1",  CONDITION, IR_IS_PURE) \
    X(SELECT,   'a', "i==", NOTHING,   IR_IS_PURE) \
    X(WRAP,     'i', "I",   NOTHING,   IR_IS_PURE) \
    X(ZEXT,     'I', "i",   NOTHING,   IR_IS_PURE) \
    X(SEXT,     'n', "n",   WIDTH,     IR_IS_PURE) \
    X(CONVERT,  'f', "n",   NOTHING,   IR_IS_PURE) /* signed */ \
    X(TRUNCATE, 'n', "f",   NOTHING,   IR_IS_PURE) /* signed; any value if it does not fit */ \
    X(RESIZE,   'f', "f",   NOTHING,   IR_IS_PURE) \
    X(BITCAST,  'a', "a",   NOTHING,   IR_IS_PURE) \
    X(LOAD,     'a', "i",   WIDTH,     IR_READS | IR_MAY_TRAP | IR_HAS_IMMEDIATE) \
    X(STORE,    '-', "ia",  WIDTH,     IR_WRITES | IR_MAY_TRAP | IR_HAS_IMMEDIATE) \
    X(GET,      'a', "I",   FIELD,     IR_READS | IR_HAS_IMMEDIATE) /* of the engine's memory */ \
    X(PUT,      '-', "Ia",  FIELD,     IR_WRITES | IR_HAS_IMMEDIATE) \
    X(CHECK,    '-', "i",   CAUSE,     IR_MAY_TRAP) /* traps unless its operand is 0 */ \
    /* The immediate is the offset in the instance of a function, or of a helper's address. */ \
    X(CALL,     '?', "*",   NOTHING,   IR_WRITES | IR_MAY_TRAP | IR_HAS_IMMEDIATE) \
    X(CALL_REF, '?', "*",   NOTHING,   IR_WRITES | IR_MAY_TRAP) /* the function comes last */ \
    X(JUMP,     '-', "",    NOTHING,   IR_ENDS_BLOCK) \
    X(BRANCH,   '-', "i",   NOTHING,   IR_ENDS_BLOCK) /* to the first successor unless 0 */ \
    X(SWITCH,   '-', "i",   NOTHING,   IR_ENDS_BLOCK) /* the index is inside its ir_cases */ \
    X(RETURN,   '-', "*",   NOTHING,   IR_ENDS_BLOCK) \
    X(TRAP,     '-', "",    CAUSE,     IR_ENDS_BLOCK) \
    X(EXIT,     '-', "*",   NOTHING,   IR_ENDS_BLOCK) /* with the values of its ir_state */

#define IR_ENUMERATE(name, ...) IR_##name,
enum ir_op { IR_OPS(IR_ENUMERATE) IR_OP_COUNT };

/* Flipping the lowest bit negates one. The last six are for floats. */
enum ir_condition {
    IR_EQ, IR_NE, IR_LT, IR_GE, IR_LE, IR_GT, IR_BELOW, IR_NOT_BELOW, IR_NOT_ABOVE, IR_ABOVE,
    IR_FEQ, IR_NOT_FEQ, IR_FLT, IR_NOT_FLT, IR_FLE, IR_NOT_FLE,
};
// clang-format on

/* Twice the logarithm of its bytes, and one if it is signed. */
enum ir_width { IR_U8, IR_S8, IR_U16, IR_S16, IR_U32, IR_S32, IR_U64 };

/* Fields of different kinds are apart. */
enum ir_field {
    IR_FIXED,   /* it does not change */
    IR_OWN,     /* a global, or another word of the instance */
    IR_REMOTE,  /* another instance's global */
    IR_MANAGED, /* of a table or a memory, which only calls change */
    IR_PASSED,  /* an argument or a result that has no register */
};

enum ir_mode { IR_NEAREST, IR_FLOOR, IR_CEIL, IR_TRUNC };

struct ir_op_info {
    const char *name; /* in capitals */
    const char *operands;
    char result;
    uint8_t count; /* of the operands, or IR_ANY_COUNT */
    uint8_t detail;
    uint16_t traits;
};

enum { IR_ANY_COUNT = 0xff };

extern const struct ir_op_info ir_ops[IR_OP_COUNT];
extern const char *const ir_type_names[IR_TYPE_COUNT];

/* For each ir_detail, a list that ends with NULL. */
extern const char *const *const ir_detail_names[];

static inline bool ir_is_float(unsigned type)
{
    return type >= IR_F32;
}

static inline unsigned ir_size_of(unsigned type)
{
    return type == IR_I32 || type == IR_F32 ? 4 : 8;
}

static inline unsigned ir_bytes_of(unsigned width)
{
    return 1U << width / 2;
}

static inline uint8_t ir_width_of(unsigned bytes, bool is_signed)
{
    return (uint8_t)(2 * __builtin_ctz(bytes) + is_signed);
}

/* The integer condition that holds with the operands exchanged. */
static inline uint8_t ir_mirror(unsigned condition)
{
    static const uint8_t mirrors[] = {IR_EQ, IR_NE,    IR_GT,        IR_LE,        IR_GE,
                                      IR_LT, IR_ABOVE, IR_NOT_ABOVE, IR_NOT_BELOW, IR_BELOW};
    return mirrors[condition];
}

#endif
