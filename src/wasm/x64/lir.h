/* Machine instructions, whose operands are values until they are given registers. */
#ifndef WASM_X64_LIR_H
#define WASM_X64_LIR_H

#include <Zydis/Mnemonic.h>

#include "wasm/x64/x64.h"

// clang-format off
enum x64_register {
    X64_RAX, X64_RCX, X64_RDX, X64_RBX, X64_RSP, X64_RBP, X64_RSI, X64_RDI,
    X64_R8, X64_R9, X64_R10, X64_R11, X64_R12, X64_R13, X64_INSTANCE, X64_MEMORY,
    X64_XMM0, X64_CYCLE_SCRATCH = X64_XMM0 + 14, X64_SCRATCH,
    X64_REGISTER_COUNT,
    X64_NONE = X64_REGISTER_COUNT,
    X64_POOL, X64_CASES, /* as a base: the function's constants, and a switch's table */
};

/* As in the encoding. Flipping the lowest bit negates one. */
enum x64_condition {
    X64_B = 2, X64_AE, X64_E, X64_NE, X64_BE, X64_A, X64_L = 12, X64_GE, X64_LE, X64_G, X64_ALWAYS,
};
// clang-format on

#define X64_BIT(reg) (1U << (reg))
#define X64_PRESERVED (X64_BIT(X64_RBX) | X64_BIT(X64_RBP) | X64_BIT(X64_R12) | X64_BIT(X64_R13))
#define X64_INTEGERS (0x3fffU & ~X64_BIT(X64_RSP))
#define X64_FLOATS (0x3fffU << X64_XMM0)
#define X64_EACH(reg, set)                                                                         \
    for (uint32_t rest_##reg = (set), reg;                                                         \
         rest_##reg && ((reg) = (uint32_t)__builtin_ctz(rest_##reg), true);                        \
         rest_##reg &= rest_##reg - 1)

extern const uint8_t x64_integer_arguments[IR_INTEGER_ARGUMENTS];

/* A node, or from their count on a temporary. Where a list has a constant or the instance, that is
 * its node, and it has no register. */
typedef uint32_t x64_value;

/* The first name the operands in their order: O is the result, A a register, B whatever `kind`
 * says, I the immediate, and Z a register whose contents do not matter. */
enum x64_form {
    X64_O_B,
    X64_O_B_I,
    X64_O_A_B,
    X64_O_A_B_I,
    X64_O_B_A,
    X64_O_Z_B,
    X64_O_Z_B_I,
    X64_A_B,
    X64_B_A,
    X64_B_I,
    X64_TIED,      /* O = A, and then O_B, or just O */
    X64_CHOOSE,    /* O = A, or B on the condition */
    X64_SET,       /* O = the condition */
    X64_CONSTANT,  /* O = the constant `node`, or the instance */
    X64_WIDE,      /* rax and rdx = A with B; O is the register `detail` */
    X64_PARAMETER, /* O is the register `detail` */
    X64_TRAP,      /* on the condition, with the immediate as its cause */
    X64_JUMP,      /* to the first successor on the condition, and else to the second */
    X64_SWITCH,    /* to A */
    /* These use the operands of `node`. */
    X64_CALL,
    X64_RETURN,
    X64_EXIT,
};

enum x64_kind { X64_B_NONE, X64_B_ANYWHERE, X64_B_REGISTER, X64_B_IMMEDIATE, X64_B_MEMORY };

enum { X64_A_AT, X64_B_AT, X64_INDEX_AT, X64_OUT_AT, X64_INPUT_COUNT = X64_OUT_AT };

struct x64_instruction {
    uint16_t mnemonic;
    uint8_t form, kind;
    uint8_t size, b_size; /* in bytes; the first is that of O and A */
    uint8_t base, scale;  /* of B in memory: a fixed register, or X64_NONE for the value B */
    uint8_t detail;       /* a condition, unless the form says otherwise */
    bool commutes;
    uint8_t registers[4]; /* X64_NONE for a B that is in its slot */
    x64_value values[4];  /* 0 for none */
    int32_t displacement;
    union {
        int32_t immediate;
        ir_ref node;
    };
    ir_source source;
    uint32_t move_count; /* of those that come before it */
};

/* A register; X64_SLOT with the value that names a web; or X64_FIXED with a constant. */
typedef uint32_t x64_location;
enum { X64_SLOT = 1 << 29, X64_FIXED = 1 << 30 };

struct x64_move {
    x64_location to, from;
    x64_value spilled; /* the value, if the move is not needed once that is spilled at its birth */
    bool is_exchange;
};

typedef IR_VECTOR(struct x64_move) x64_moves;

/* The registers at one end of a block. A dirty one has a value that its slot lacks. */
struct x64_state {
    x64_value holders[X64_REGISTER_COUNT];
    uint32_t occupied, dirty;
};

static inline uint32_t x64_register_in(const struct x64_state *state, x64_value value)
{
    X64_EACH (reg, state->occupied) {
        if (state->holders[reg] == value)
            return reg;
    }
    return X64_NONE;
}

struct x64_live {
    x64_value value;
    uint32_t distance; /* to its next use, in instructions; see liveness.c */
};

struct x64_block {
    struct x64_instruction *instructions;
    uint32_t count, call_count;
    uint32_t path;         /* its index among the predecessors of its only successor */
    struct x64_live *live; /* at its start, without its phis */
    uint32_t live_count;
    uint32_t first_move, edge_move, edge_move_count; /* indices in the function's */
    uint32_t end_time;
    struct x64_state *entry, *exit; /* only a merge has the first */
    const x64_location *exit_locations;
    /* Of a loop's header, for all of the loop. */
    float calls;
    uint32_t pressure[2];
};

struct x64_value_info {
    bool is_float;
    bool spills_at_birth;
    uint8_t reg, wanted; /* now, and by a later use; or X64_NONE */
    uint32_t next;       /* in the block of `scan`: the time of its next use, or X64_DEAD */
    uint32_t scan;
    uint32_t phi_distance;
    float heat;
    float births, spills, crossings; /* frequencies: of its definition, stores, and calls */

    /* A phi and its operands share a slot and a preferred register, unless they are live together.
     * One value names such a web, and has the rest. */
    x64_value web;
    x64_value owner;
    uint8_t hint;
    bool needs_slot;
    uint32_t first_time, last_time;
    uint32_t slot;
};

#define X64_DEAD UINT32_MAX

struct x64_function {
    struct ir_graph *graph;
    struct ir_work *work;
    struct x64_block *blocks; /* by id */
    IR_VECTOR(struct x64_value_info) values;
    IR_VECTOR(uint64_t) pool;
    x64_moves moves;
    uint32_t saved; /* the preserved registers that it uses */
    uint32_t slot_count;
    bool has_calls, is_allocated;
};

static ALWAYS_INLINE struct x64_value_info *x64_info(const struct x64_function *function,
                                                     x64_value value)
{
    return &function->values.items[value];
}

/* False for none, a constant and the instance. */
static ALWAYS_INLINE bool x64_is_variable(const struct x64_function *function, x64_value value)
{
    return x64_info(function, value)->web != 0;
}

static ALWAYS_INLINE struct ir_inputs x64_inputs_of(const struct x64_function *function,
                                                    struct x64_instruction *instruction)
{
    if (instruction->form < X64_CALL)
        return (struct ir_inputs){instruction->values, X64_INPUT_COUNT};
    return ir_inputs_of(function->graph, ir_at(function->graph, instruction->node));
}

static inline x64_value x64_phi_input(const struct x64_function *function, ir_ref phi,
                                      uint32_t path)
{
    return ir_inputs_of(function->graph, ir_at(function->graph, phi)).items[path];
}

/* It only leads from a branch to a merge. */
static inline bool x64_is_bare_edge(const struct x64_function *function,
                                    const struct ir_block *block)
{
    return block->predecessors.count == 1 && block->successors.count == 1 &&
           function->blocks[block->id].count == 1;
}

static inline bool x64_is_phi_of(const struct ir_graph *graph, x64_value value,
                                 const struct ir_block *block)
{
    return value < graph->node_count && ir_at(graph, value)->op == IR_PHI &&
           ir_at(graph, value)->block == block->id;
}

/* The index of a constant in the pool. */
uint32_t x64_add_to_pool(struct x64_function *function, uint64_t bits);

static inline struct x64_value_info x64_new_info(x64_value value, bool is_float)
{
    return (struct x64_value_info){is_float,     .reg = X64_NONE,  X64_NONE,
                                   .web = value, .hint = X64_NONE, .first_time = UINT32_MAX};
}

#endif
