/* What each numeric instruction computes from `a` and `b`. A slot holds the bits of a value, with
 * zeroes above those of a narrow one. TRAP(cause) is the includer's. */
#ifndef WASM_INTERP_NUMERIC_H
#define WASM_INTERP_NUMERIC_H

#include <math.h>

#include "base/reader.h"

#define DEFINE_BITS(type, bits_type)                                                               \
    static ALWAYS_INLINE type type##_of(uint64_t slot)                                             \
    {                                                                                              \
        type value;                                                                                \
        memcpy(&value, &(bits_type){(bits_type)slot}, sizeof value);                               \
        return value;                                                                              \
    }                                                                                              \
    static ALWAYS_INLINE uint64_t slot_of_##type(type value)                                       \
    {                                                                                              \
        bits_type bits;                                                                            \
        memcpy(&bits, &value, sizeof bits);                                                        \
        return bits;                                                                               \
    }

typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;

// clang-format off
DEFINE_BITS(u32, u32) DEFINE_BITS(s32, u32) DEFINE_BITS(f32, u32)
DEFINE_BITS(u64, u64) DEFINE_BITS(s64, u64) DEFINE_BITS(f64, u64)

/* X(name, the operands' type, the result's type, expression) */
#define INTERP_COMPARES_OF(X, T, U, S) \
    X(T##_EQ, U, u32, a == b)       X(T##_NE, U, u32, a != b) \
    X(T##_LT_S, S, u32, a < b)      X(T##_LT_U, U, u32, a < b) \
    X(T##_GT_S, S, u32, a > b)      X(T##_GT_U, U, u32, a > b) \
    X(T##_LE_S, S, u32, a <= b)     X(T##_LE_U, U, u32, a <= b) \
    X(T##_GE_S, S, u32, a >= b)     X(T##_GE_U, U, u32, a >= b)

#define DIVIDING(expression) (UNLIKELY(b == 0) ? (TRAP(FW_WASM_TRAP_DIVIDE_BY_ZERO), 0) : (expression))

#define INTERP_INTEGER_BINARIES_OF(X, T, U, S, BITS) \
    X(T##_ADD, U, U, a + b)         X(T##_SUB, U, U, a - b)         X(T##_MUL, U, U, a * b) \
    X(T##_AND, U, U, a & b)         X(T##_OR, U, U, a | b)          X(T##_XOR, U, U, a ^ b) \
    X(T##_SHL, U, U, a << b % (BITS)) \
    X(T##_SHR_U, U, U, a >> b % (BITS)) \
    X(T##_SHR_S, S, S, a >> (U)b % (BITS)) \
    X(T##_ROTL, U, U, a << b % (BITS) | a >> -b % (BITS)) \
    X(T##_ROTR, U, U, a >> b % (BITS) | a << -b % (BITS)) \
    X(T##_DIV_U, U, U, DIVIDING(a / b)) \
    X(T##_REM_U, U, U, DIVIDING(a % b)) \
    X(T##_REM_S, S, S, DIVIDING(b == -1 ? 0 : a % b)) \
    X(T##_DIV_S, S, S, \
      DIVIDING(b == -1 && a == INT##BITS##_MIN ? (TRAP(FW_WASM_TRAP_OVERFLOW), 0) : a / b))

/* The sum of a NaN and anything is a quiet NaN. The C library may round one without quieting it. */
#define ROUNDED(function) (isnan(a) ? a + a : function(a))
#define EXTREME(less, zero) (isunordered(a, b) ? a + b : a == b ? (zero) : (less) ? a : b)

#define INTERP_FLOAT_BINARIES_OF(X, T, F, U) \
    X(T##_EQ, F, u32, a == b)       X(T##_NE, F, u32, a != b)       X(T##_LT, F, u32, a < b) \
    X(T##_GT, F, u32, a > b)        X(T##_LE, F, u32, a <= b)       X(T##_GE, F, u32, a >= b) \
    X(T##_ADD, F, F, a + b)         X(T##_SUB, F, F, a - b) \
    X(T##_MUL, F, F, a * b)         X(T##_DIV, F, F, a / b) \
    X(T##_MIN, F, F, EXTREME(a < b, signbit(a) ? a : b)) \
    X(T##_MAX, F, F, EXTREME(a > b, signbit(a) ? b : a)) \
    X(T##_COPYSIGN, U, U, (a & (U)-1 >> 1) | (b & ~((U)-1 >> 1)))

#define INTERP_FLOAT_UNARIES_OF(X, T, F, U, suffix) \
    X(T##_ABS, U, U, a & (U)-1 >> 1)            X(T##_NEG, U, U, a ^ ~((U)-1 >> 1)) \
    X(T##_CEIL, F, F, ROUNDED(ceil##suffix))    X(T##_FLOOR, F, F, ROUNDED(floor##suffix)) \
    X(T##_TRUNC, F, F, ROUNDED(trunc##suffix))  X(T##_NEAREST, F, F, ROUNDED(rint##suffix)) \
    X(T##_SQRT, F, F, sqrt##suffix(a)) \
    X(T##_CONVERT_I32_S, s32, F, a)             X(T##_CONVERT_I32_U, u32, F, a) \
    X(T##_CONVERT_I64_S, s64, F, a)             X(T##_CONVERT_I64_U, u64, F, a)

/* `low` is the least value of the type R, and `high` is one past the greatest. */
#define IS_INSIDE(low, high) (((double)a >= (low) || (double)a > (low) - 1) && (double)a < (high))
#define INTERP_TRUNCATION(X, T, from, F, R, low, high, greatest) \
    X(T##_TRUNC_##from, F, R, LIKELY(IS_INSIDE(low, high)) ? (R)a \
        : (TRAP(isnan(a) ? FW_WASM_TRAP_INVALID_CONVERSION : FW_WASM_TRAP_OVERFLOW), (R)0)) \
    X(T##_TRUNC_SAT_##from, F, R, \
      IS_INSIDE(low, high) ? (R)a : isnan(a) ? 0 : a < 0 ? (R)(low) : (greatest))

#define INTERP_TRUNCATIONS_OF(X, from, F) \
    INTERP_TRUNCATION(X, I32, from##_S, F, s32, -0x1p31, 0x1p31, INT32_MAX) \
    INTERP_TRUNCATION(X, I32, from##_U, F, u32, 0.0, 0x1p32, UINT32_MAX) \
    INTERP_TRUNCATION(X, I64, from##_S, F, s64, -0x1p63, 0x1p63, INT64_MAX) \
    INTERP_TRUNCATION(X, I64, from##_U, F, u64, 0.0, 0x1p64, UINT64_MAX)

#define INTERP_COMPARES(X) \
    INTERP_COMPARES_OF(X, I32, u32, s32)        INTERP_COMPARES_OF(X, I64, u64, s64)

#define INTERP_INTEGER_BINARIES(X) \
    INTERP_COMPARES(X) \
    INTERP_INTEGER_BINARIES_OF(X, I32, u32, s32, 32) \
    INTERP_INTEGER_BINARIES_OF(X, I64, u64, s64, 64)

#define INTERP_BINARIES(X) \
    INTERP_INTEGER_BINARIES(X) \
    INTERP_FLOAT_BINARIES_OF(X, F32, f32, u32)  INTERP_FLOAT_BINARIES_OF(X, F64, f64, u64)

#define INTERP_UNARIES(X) \
    INTERP_FLOAT_UNARIES_OF(X, F32, f32, u32, f) INTERP_FLOAT_UNARIES_OF(X, F64, f64, u64, ) \
    INTERP_TRUNCATIONS_OF(X, F32, f32)          INTERP_TRUNCATIONS_OF(X, F64, f64) \
    X(I32_CLZ, u32, u32, a ? __builtin_clz(a) : 32) \
    X(I32_CTZ, u32, u32, a ? __builtin_ctz(a) : 32) \
    X(I64_CLZ, u64, u64, a ? __builtin_clzll(a) : 64) \
    X(I64_CTZ, u64, u64, a ? __builtin_ctzll(a) : 64) \
    X(I32_POPCNT, u32, u32, __builtin_popcount(a)) \
    X(I64_POPCNT, u64, u64, __builtin_popcountll(a)) \
    X(I32_WRAP_I64, u64, u32, a)                X(I64_EXTEND_I32_S, s32, s64, a) \
    X(F32_DEMOTE_F64, f64, f32, a)              X(F64_PROMOTE_F32, f32, f64, a) \
    X(I32_EXTEND8_S, u32, s32, (int8_t)a)       X(I32_EXTEND16_S, u32, s32, (int16_t)a) \
    X(I64_EXTEND8_S, u64, s64, (int8_t)a)       X(I64_EXTEND16_S, u64, s64, (int16_t)a) \
    X(I64_EXTEND32_S, u64, s64, (int32_t)a)
// clang-format on

#endif
