#include "wasm/ir/ops.h"

#include <stddef.h>

#define ROW(name, result, operands, detail, traits)                                                \
    {#name,          operands, result, (operands)[0] == '*' ? IR_ANY_COUNT : sizeof(operands) - 1, \
     IR_BY_##detail, traits},
const struct ir_op_info ir_ops[IR_OP_COUNT] = {IR_OPS(ROW)};

const char *const ir_type_names[IR_TYPE_COUNT] = {"", "i32", "i64", "f32", "f64"};

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
const char *const *const ir_detail_names[] = {
    [IR_BY_NOTHING] = NAMES(""),
    [IR_BY_CONDITION] = NAMES("eq", "ne", "lt", "ge", "le", "gt", "ult", "uge", "ule", "ugt", "feq",
                              "nfeq", "flt", "nflt", "fle", "nfle"),
    [IR_BY_WIDTH] = NAMES("u8", "s8", "u16", "s16", "u32", "s32", "u64"),
    [IR_BY_FIELD] = NAMES("fixed", "own", "remote", "managed", "passed"),
    [IR_BY_CAUSE] = NAMES("unreachable", "memory", "table", "undefined", "null", "signature",
                          "zero", "overflow", "invalid"),
    [IR_BY_MODE] = NAMES("nearest", "floor", "ceil", "trunc"),
};
