/* What the two parts of instruction selection share.
 *
 * Blocks and nodes are visited last first. A pure node gets an instruction only if some later one
 * has asked for its value, so one that was folded into its users just disappears. */
#ifndef WASM_X64_SELECTOR_H
#define WASM_X64_SELECTOR_H

#include "wasm/x64/lir.h"

struct selected {
    uint32_t uses;
    uint32_t epoch; /* how many nodes before it in its block may write or trap */
    bool is_needed, is_fused;
    bool needs_check; /* it is an access, and an instruction must check its bounds */
};

struct selector {
    struct x64_function *function;
    const struct ir_graph *graph;
    struct selected *nodes;
    IR_VECTOR(struct x64_instruction) made; /* the block's: last node first, each in its order */
    const struct ir_node *node;
    uint32_t epoch;
};

#define INSTRUCTION(name, its_form, its_size)                                                      \
    ((struct x64_instruction){(uint16_t)(name), its_form, .size = (uint8_t)(its_size),             \
                              .b_size = (uint8_t)(its_size), .base = X64_NONE})

/* Gives it the node's source, unless it has that of a load. Returns `out`. */
static ALWAYS_INLINE x64_value select_emit(struct selector *selector,
                                           struct x64_instruction instruction, x64_value out)
{
    struct x64_instruction *made = ir_extend(selector->function->work, &selector->made);
    *made = instruction;
    made->source = instruction.source ?: selector->node->source;
    return made->values[X64_OUT_AT] = out;
}

x64_value select_temporary(const struct selector *selector, bool is_float);

/* The value, for a list of operands, where it may be a constant. */
x64_value select_listed(const struct selector *selector, ir_ref ref);

/* The value, for an operand that must be a register. */
x64_value select_register(struct selector *selector, ir_ref ref);

/* Whether it is a constant that an instruction of that size can hold. */
bool select_is_immediate(const struct selector *selector, ir_ref ref, unsigned size);

/* Whether only the node at hand, and what is folded into that, uses it. */
bool select_is_private(const struct selector *selector, ir_ref ref);

/* Whether it is a load that can be done by the instruction at hand instead. */
bool select_can_fuse(const struct selector *selector, ir_ref ref);

/* Each sets B: to the memory of an access; to that of a load, which then has no instruction; to a
 * sum; and to whatever suits a value. */
void select_address(struct selector *selector, struct x64_instruction *instruction,
                    const struct ir_node *access);
void select_fuse(struct selector *selector, struct x64_instruction *instruction, ir_ref load);
void select_sum(struct selector *selector, struct x64_instruction *instruction, ir_ref a, ir_ref b);

enum { SELECT_IMMEDIATE = 1 << 0, SELECT_LOAD = 1 << 1 };
void select_operand(struct selector *selector, struct x64_instruction *instruction, ir_ref ref,
                    unsigned allowed);

/* ---- bounds.c, for code that does not leave its bounds checks to guard pages ---- */

/* Sets `needs_check` in each access that no earlier one vouches for. */
void select_find_checks(const struct selector *selector);

/* Traps unless `bytes` at the guest address in B of `access` are in the memory. */
void select_check_bounds(struct selector *selector, const struct x64_instruction *access,
                         unsigned bytes, ir_source source);

/* Whether lea can multiply by it. */
bool select_is_scaled(const struct selector *selector, ir_ref ref);

/* Sets the flags, and returns the condition under which the value is not 0. */
enum x64_condition select_condition(struct selector *selector, ir_ref ref);

#endif
