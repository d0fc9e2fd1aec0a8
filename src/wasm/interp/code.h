/* The interpreter runs a translation of the bytecode: words of 32 bits, in which operands are slots
 * of a frame. The locals come first, and then a slot for each height of the operand stack.
 *
 * The usual translation does without most local.get, local.set and constants, and fuses compares
 * with branches, so between two instructions a value need not be in its slot. The plain one does
 * neither. A frame of that can be built at any position, which is what an exit needs. */
#ifndef WASM_INTERP_CODE_H
#define WASM_INTERP_CODE_H

#include "wasm/runtime/instance.h"

/* The first word is a WebAssembly opcode, or one of these. Those that compute go on with the slots
 * of the result and the operands, and an access with its offset. Targets count in words from
 * themselves, and `field` is an offset in the instance. */
#define INTERP_WITH_CONSTANT 0x100U /* added if the last operand is a signed constant */
#define INTERP_BRANCH 0x200U /* added to a compare: target, a, b, counter if taken, and if not */
enum interp_opcode {
    INTERP_OPCODE_COUNT = 1 << 10,

    INTERP_COPY = WASM_LOCAL_SET,              /* to, from */
    INTERP_MOVE = WASM_LOCAL_TEE,              /* to, from, count */
    INTERP_JUMP = WASM_BR,                     /* target */
    INTERP_SWITCH = WASM_BR_TABLE,             /* index, count, counter, targets... */
    INTERP_LOOP = WASM_LOOP,                   /* position, or 0 if code cannot be entered here */
    INTERP_RETURN = WASM_RETURN,               /* from, count */
    INTERP_CALL = WASM_CALL,                   /* first slot, counter, field, 0, 0 */
    INTERP_CALL_INDIRECT = WASM_CALL_INDIRECT, /* the same two, signature, table's field, index */
    INTERP_HELP = WASM_NOP,                    /* first slot, helper, two immediates */
    INTERP_GET = WASM_GLOBAL_GET,              /* to, field */
    INTERP_PUT = WASM_GLOBAL_SET,              /* from, field */
    INTERP_GET_REMOTE = INTERP_GET | INTERP_WITH_CONSTANT, /* the field points at the global */
    INTERP_PUT_REMOTE = INTERP_PUT | INTERP_WITH_CONSTANT,
};

enum { INTERP_CALL_SIZE = 6, INTERP_BRANCH_SIZE = 6 };

struct interp_code {
    uint32_t param_count, local_count, slot_count;
    wasm_counter *counts;
    uint32_t *starts; /* in a plain one, the first word of the instruction at each position */
    uint32_t words[];
};

/* Translates, publishes and keeps a function of the instance's module. It may trap. */
struct interp_code *interp_translate(fw_wasm_instance *instance, uint32_t function, bool is_plain);

#endif
