#include "wasm/module/opcodes.h"

// NOLINTBEGIN(bugprone-macro-parentheses): these are strings that fill arrays
#define ROW(kind, text, code, has, in, out, ...)                                                   \
    [code] = {WASM_IS_##kind, WASM_HAS_##has, sizeof(in) - 1, in, out, .name = text, __VA_ARGS__},
#define GENERAL(name, code, has, in, out) ROW(GENERAL, #name, code, has, in, out)
#define HELPED(name, code, has, in, out)                                                           \
    ROW(HELPED, #name, code, has, in, out, .helper = WASM_HELPER_##name)
#define LOAD(name, code, type, stored, bits)                                                       \
    ROW(LOAD, #name, code, ACCESS, "i", type, .width = sizeof(stored),                             \
        .is_signed = (stored) - 1 < 1)
#define STORE(name, code, type, stored, bits)                                                      \
    ROW(STORE, #name, code, ACCESS, "i" type, "", .width = sizeof(stored))
#define NUMERIC(name, code, in, out) ROW(NUMERIC, #name, code, NOTHING, in, out)
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
const struct wasm_operation wasm_operations[256] = {
    WASM_GENERAL(GENERAL) WASM_HELPED(HELPED) WASM_LOADS(LOAD) WASM_STORES(STORE)
    WASM_NUMERIC(NUMERIC)
};
// clang-format on
