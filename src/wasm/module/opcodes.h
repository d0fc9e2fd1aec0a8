/* The instructions of WebAssembly 2.0 without SIMD. Those with the prefix 0xfc count from 0xe0. */
#ifndef WASM_MODULE_OPCODES_H
#define WASM_MODULE_OPCODES_H

#include <stdint.h>

/* What follows the opcode. */
enum wasm_immediate {
    WASM_IS_UNKNOWN,
    WASM_HAS_NOTHING,
    WASM_HAS_BLOCK_TYPE,
    WASM_HAS_INDEX,
    WASM_HAS_TWO_INDICES,
    WASM_HAS_TARGETS,
    WASM_HAS_ACCESS, /* an alignment and an offset */
    WASM_HAS_MEMORY, /* a zero byte */
    WASM_HAS_TWO_MEMORIES,
    WASM_HAS_INDEX_AND_MEMORY,
    WASM_HAS_I32,
    WASM_HAS_I64,
    WASM_HAS_F32,
    WASM_HAS_F64,
    WASM_HAS_TYPES,
    WASM_HAS_REFERENCE_TYPE,
};

// clang-format off
/* X(name, code, immediate, operands, results). T is the type of the table's elements. Where the
 * types depend on more than that, both are empty. */
#define WASM_GENERAL(X) \
    X(UNREACHABLE, 0x00, NOTHING, "", "")         X(NOP, 0x01, NOTHING, "", "") \
    X(BLOCK, 0x02, BLOCK_TYPE, "", "")            X(LOOP, 0x03, BLOCK_TYPE, "", "") \
    X(IF, 0x04, BLOCK_TYPE, "", "")               X(ELSE, 0x05, NOTHING, "", "") \
    X(END, 0x0b, NOTHING, "", "")                 X(BR, 0x0c, INDEX, "", "") \
    X(BR_IF, 0x0d, INDEX, "", "")                 X(BR_TABLE, 0x0e, TARGETS, "", "") \
    X(RETURN, 0x0f, NOTHING, "", "")              X(CALL, 0x10, INDEX, "", "") \
    X(CALL_INDIRECT, 0x11, TWO_INDICES, "", "")   X(DROP, 0x1a, NOTHING, "", "") \
    X(SELECT, 0x1b, NOTHING, "", "")              X(SELECT_TYPED, 0x1c, TYPES, "", "") \
    X(LOCAL_GET, 0x20, INDEX, "", "")             X(LOCAL_SET, 0x21, INDEX, "", "") \
    X(LOCAL_TEE, 0x22, INDEX, "", "")             X(GLOBAL_GET, 0x23, INDEX, "", "") \
    X(GLOBAL_SET, 0x24, INDEX, "", "")            X(I32_CONST, 0x41, I32, "", "i") \
    X(I64_CONST, 0x42, I64, "", "I")              X(F32_CONST, 0x43, F32, "", "f") \
    X(F64_CONST, 0x44, F64, "", "F")              X(REF_NULL, 0xd0, REFERENCE_TYPE, "", "") \
    X(REF_IS_NULL, 0xd1, NOTHING, "", "")         X(REF_FUNC, 0xd2, INDEX, "", "r")

/* Both tiers leave these to the runtime's helpers. */
#define WASM_HELPED(X) \
    X(TABLE_GET, 0x25, INDEX, "i", "T")           X(TABLE_SET, 0x26, INDEX, "iT", "") \
    X(MEMORY_SIZE, 0x3f, MEMORY, "", "i")         X(MEMORY_GROW, 0x40, MEMORY, "i", "i") \
    X(MEMORY_INIT, 0xe8, INDEX_AND_MEMORY, "iii", "") X(DATA_DROP, 0xe9, INDEX, "", "") \
    X(MEMORY_COPY, 0xea, TWO_MEMORIES, "iii", "") X(MEMORY_FILL, 0xeb, MEMORY, "iii", "") \
    X(TABLE_INIT, 0xec, TWO_INDICES, "iii", "")   X(ELEM_DROP, 0xed, INDEX, "", "") \
    X(TABLE_COPY, 0xee, TWO_INDICES, "iii", "")   X(TABLE_GROW, 0xef, INDEX, "Ti", "i") \
    X(TABLE_SIZE, 0xf0, INDEX, "", "i")           X(TABLE_FILL, 0xf1, INDEX, "iTi", "")

/* X(name, code, the value's type, its C type in memory, its C type as bits) */
#define WASM_LOADS(X) \
    X(I32_LOAD, 0x28, "i", uint32_t, uint32_t)     X(I64_LOAD, 0x29, "I", uint64_t, uint64_t) \
    X(F32_LOAD, 0x2a, "f", uint32_t, uint32_t)     X(F64_LOAD, 0x2b, "F", uint64_t, uint64_t) \
    X(I32_LOAD8_S, 0x2c, "i", int8_t, uint32_t)    X(I32_LOAD8_U, 0x2d, "i", uint8_t, uint32_t) \
    X(I32_LOAD16_S, 0x2e, "i", int16_t, uint32_t)  X(I32_LOAD16_U, 0x2f, "i", uint16_t, uint32_t) \
    X(I64_LOAD8_S, 0x30, "I", int8_t, uint64_t)    X(I64_LOAD8_U, 0x31, "I", uint8_t, uint64_t) \
    X(I64_LOAD16_S, 0x32, "I", int16_t, uint64_t)  X(I64_LOAD16_U, 0x33, "I", uint16_t, uint64_t) \
    X(I64_LOAD32_S, 0x34, "I", int32_t, uint64_t)  X(I64_LOAD32_U, 0x35, "I", uint32_t, uint64_t)

#define WASM_STORES(X) \
    X(I32_STORE, 0x36, "i", uint32_t, uint32_t)    X(I64_STORE, 0x37, "I", uint64_t, uint64_t) \
    X(F32_STORE, 0x38, "f", uint32_t, uint32_t)    X(F64_STORE, 0x39, "F", uint64_t, uint64_t) \
    X(I32_STORE8, 0x3a, "i", uint8_t, uint32_t)    X(I32_STORE16, 0x3b, "i", uint16_t, uint32_t) \
    X(I64_STORE8, 0x3c, "I", uint8_t, uint64_t)    X(I64_STORE16, 0x3d, "I", uint16_t, uint64_t) \
    X(I64_STORE32, 0x3e, "I", uint32_t, uint64_t)

/* X(name, code, operands, result), for the type T with the letter t and codes from `at`. */
#define WASM_INTEGER_TESTS(X, T, t, at) \
    X(T##_EQZ, (at), t, "i")            X(T##_EQ, (at) + 1, t t, "i") \
    X(T##_NE, (at) + 2, t t, "i")       X(T##_LT_S, (at) + 3, t t, "i") \
    X(T##_LT_U, (at) + 4, t t, "i")     X(T##_GT_S, (at) + 5, t t, "i") \
    X(T##_GT_U, (at) + 6, t t, "i")     X(T##_LE_S, (at) + 7, t t, "i") \
    X(T##_LE_U, (at) + 8, t t, "i")     X(T##_GE_S, (at) + 9, t t, "i") \
    X(T##_GE_U, (at) + 10, t t, "i")

#define WASM_FLOAT_TESTS(X, T, t, at) \
    X(T##_EQ, (at), t t, "i")           X(T##_NE, (at) + 1, t t, "i") \
    X(T##_LT, (at) + 2, t t, "i")       X(T##_GT, (at) + 3, t t, "i") \
    X(T##_LE, (at) + 4, t t, "i")       X(T##_GE, (at) + 5, t t, "i")

#define WASM_INTEGER_ARITHMETIC(X, T, t, at) \
    X(T##_CLZ, (at), t, t)              X(T##_CTZ, (at) + 1, t, t) \
    X(T##_POPCNT, (at) + 2, t, t)       X(T##_ADD, (at) + 3, t t, t) \
    X(T##_SUB, (at) + 4, t t, t)        X(T##_MUL, (at) + 5, t t, t) \
    X(T##_DIV_S, (at) + 6, t t, t)      X(T##_DIV_U, (at) + 7, t t, t) \
    X(T##_REM_S, (at) + 8, t t, t)      X(T##_REM_U, (at) + 9, t t, t) \
    X(T##_AND, (at) + 10, t t, t)       X(T##_OR, (at) + 11, t t, t) \
    X(T##_XOR, (at) + 12, t t, t)       X(T##_SHL, (at) + 13, t t, t) \
    X(T##_SHR_S, (at) + 14, t t, t)     X(T##_SHR_U, (at) + 15, t t, t) \
    X(T##_ROTL, (at) + 16, t t, t)      X(T##_ROTR, (at) + 17, t t, t)

#define WASM_FLOAT_ARITHMETIC(X, T, t, at) \
    X(T##_ABS, (at), t, t)              X(T##_NEG, (at) + 1, t, t) \
    X(T##_CEIL, (at) + 2, t, t)         X(T##_FLOOR, (at) + 3, t, t) \
    X(T##_TRUNC, (at) + 4, t, t)        X(T##_NEAREST, (at) + 5, t, t) \
    X(T##_SQRT, (at) + 6, t, t)         X(T##_ADD, (at) + 7, t t, t) \
    X(T##_SUB, (at) + 8, t t, t)        X(T##_MUL, (at) + 9, t t, t) \
    X(T##_DIV, (at) + 10, t t, t)       X(T##_MIN, (at) + 11, t t, t) \
    X(T##_MAX, (at) + 12, t t, t)       X(T##_COPYSIGN, (at) + 13, t t, t)

#define WASM_TRUNCATIONS(X, T, t, at) \
    X(T##_F32_S, (at), "f", t)          X(T##_F32_U, (at) + 1, "f", t) \
    X(T##_F64_S, (at) + 2, "F", t)      X(T##_F64_U, (at) + 3, "F", t)

#define WASM_CONVERSIONS(X, T, t, at) \
    X(T##_I32_S, (at), "i", t)          X(T##_I32_U, (at) + 1, "i", t) \
    X(T##_I64_S, (at) + 2, "I", t)      X(T##_I64_U, (at) + 3, "I", t)

#define WASM_NUMERIC(X) \
    WASM_INTEGER_TESTS(X, I32, "i", 0x45)         WASM_INTEGER_TESTS(X, I64, "I", 0x50) \
    WASM_FLOAT_TESTS(X, F32, "f", 0x5b)           WASM_FLOAT_TESTS(X, F64, "F", 0x61) \
    WASM_INTEGER_ARITHMETIC(X, I32, "i", 0x67)    WASM_INTEGER_ARITHMETIC(X, I64, "I", 0x79) \
    WASM_FLOAT_ARITHMETIC(X, F32, "f", 0x8b)      WASM_FLOAT_ARITHMETIC(X, F64, "F", 0x99) \
    WASM_TRUNCATIONS(X, I32_TRUNC, "i", 0xa8)     WASM_TRUNCATIONS(X, I64_TRUNC, "I", 0xae) \
    WASM_TRUNCATIONS(X, I32_TRUNC_SAT, "i", 0xe0) WASM_TRUNCATIONS(X, I64_TRUNC_SAT, "I", 0xe4) \
    WASM_CONVERSIONS(X, F32_CONVERT, "f", 0xb2)   WASM_CONVERSIONS(X, F64_CONVERT, "F", 0xb7) \
    X(I32_WRAP_I64, 0xa7, "I", "i")               X(I64_EXTEND_I32_S, 0xac, "i", "I") \
    X(I64_EXTEND_I32_U, 0xad, "i", "I")           X(F32_DEMOTE_F64, 0xb6, "F", "f") \
    X(F64_PROMOTE_F32, 0xbb, "f", "F")            X(I32_REINTERPRET_F32, 0xbc, "f", "i") \
    X(I64_REINTERPRET_F64, 0xbd, "F", "I")        X(F32_REINTERPRET_I32, 0xbe, "i", "f") \
    X(F64_REINTERPRET_I64, 0xbf, "I", "F")        X(I32_EXTEND8_S, 0xc0, "i", "i") \
    X(I32_EXTEND16_S, 0xc1, "i", "i")             X(I64_EXTEND8_S, 0xc2, "I", "I") \
    X(I64_EXTEND16_S, 0xc3, "I", "I")             X(I64_EXTEND32_S, 0xc4, "I", "I")

#define WASM_ENUMERATE(name, code, ...) WASM_##name = (code),
enum wasm_opcode {
    WASM_GENERAL(WASM_ENUMERATE) WASM_HELPED(WASM_ENUMERATE) WASM_LOADS(WASM_ENUMERATE)
    WASM_STORES(WASM_ENUMERATE) WASM_NUMERIC(WASM_ENUMERATE)
    WASM_FIRST_PREFIXED = 0xe0,
    WASM_LAST_PREFIXED = 0xf1,
};

#define WASM_ENUMERATE_HELPER(name, ...) WASM_HELPER_##name,
enum wasm_helper { WASM_HELPED(WASM_ENUMERATE_HELPER) WASM_HELPER_COUNT };
// clang-format on

enum wasm_group {
    WASM_IS_GENERAL,
    WASM_IS_HELPED,
    WASM_IS_LOAD,
    WASM_IS_STORE,
    WASM_IS_NUMERIC,
};

struct wasm_operation {
    uint8_t group, immediate;
    uint8_t operand_count;
    char operands[4];
    char result[2];
    uint8_t width; /* of a load or store, in bytes */
    uint8_t is_signed;
    uint8_t helper;
    const char *name; /* in capitals */
};

extern const struct wasm_operation wasm_operations[256];

#endif
