/* Operands: constants, addresses, loads that are folded into their users, and conditions. */
#include "wasm/x64/selector.h"

const uint8_t x64_integer_arguments[IR_INTEGER_ARGUMENTS] = {X64_RDI, X64_RSI, X64_RDX, X64_RCX,
                                                             X64_R8,  X64_R9,  X64_R10};

uint32_t x64_add_to_pool(struct x64_function *function, uint64_t bits)
{
    enum { SEARCHED = 16 };
    for (uint32_t i = function->pool.count; i-- > 0 && function->pool.count - i <= SEARCHED;) {
        if (function->pool.items[i] == bits)
            return i;
    }
    ir_push(function->work, &function->pool, bits);
    return function->pool.count - 1;
}

x64_value select_temporary(const struct selector *selector, bool is_float)
{
    struct x64_function *function = selector->function;
    x64_value value = function->values.count;
    ir_push(function->work, &function->values, x64_new_info(value, is_float));
    return value;
}

static const struct ir_node *node_of(const struct selector *selector, ir_ref ref)
{
    return ir_at(selector->graph, ref);
}

x64_value select_listed(const struct selector *selector, ir_ref ref)
{
    const struct ir_node *node = node_of(selector, ref);
    if (node->op == IR_ZEXT && !ir_is_constant(selector->graph, node->in[0]))
        ref = node->in[0];
    selector->nodes[ref].is_needed = true;
    return ref;
}

x64_value select_register(struct selector *selector, ir_ref ref)
{
    const struct ir_node *node = node_of(selector, ref);
    if (!(ir_traits(node) & IR_NO_BLOCK))
        return select_listed(selector, ref);
    struct x64_instruction constant = INSTRUCTION(ZYDIS_MNEMONIC_MOV, X64_CONSTANT, 8);
    constant.node = ref;
    return select_emit(selector, constant, select_temporary(selector, ir_is_float(node->type)));
}

bool select_is_immediate(const struct selector *selector, ir_ref ref, unsigned size)
{
    const struct ir_node *node = node_of(selector, ref);
    return node->op == IR_CONST &&
           (size <= 4 || node->immediate == (uint64_t)(int32_t)node->immediate);
}

bool select_is_private(const struct selector *selector, ir_ref ref)
{
    return selector->nodes[ref].uses == 1 && node_of(selector, ref)->block == selector->node->block;
}

bool select_can_fuse(const struct selector *selector, ir_ref ref)
{
    uint8_t op = node_of(selector, ref)->op;
    return (op == IR_LOAD || op == IR_GET) && select_is_private(selector, ref) &&
           selector->nodes[ref].epoch + (op == IR_LOAD) == selector->epoch;
}

/* ---- Addresses ---- */

bool select_is_scaled(const struct selector *selector, ir_ref ref)
{
    const struct ir_node *node = node_of(selector, ref);
    return node->op == IR_SHL && ir_is_constant(selector->graph, node->in[1]) &&
           node_of(selector, node->in[1])->immediate <= 3 && select_is_private(selector, ref);
}

static void set_index(struct selector *selector, struct x64_instruction *instruction, ir_ref ref,
                      bool is_scaled)
{
    const struct ir_node *node = node_of(selector, ref);
    instruction->scale = (uint8_t)(is_scaled ? node_of(selector, node->in[1])->immediate : 0);
    instruction->values[X64_INDEX_AT] = select_register(selector, is_scaled ? node->in[0] : ref);
}

static void set_base(struct selector *selector, struct x64_instruction *instruction, ir_ref ref)
{
    instruction->kind = X64_B_MEMORY;
    if (ref == IR_THE_INSTANCE)
        instruction->base = X64_INSTANCE;
    else
        instruction->values[X64_B_AT] = select_register(selector, ref);
}

void select_sum(struct selector *selector, struct x64_instruction *instruction, ir_ref a, ir_ref b)
{
    if (select_is_scaled(selector, a) && !select_is_scaled(selector, b))
        return select_sum(selector, instruction, b, a);
    set_base(selector, instruction, a);
    set_index(selector, instruction, b, select_is_scaled(selector, b));
}

/* The machine adds in 64 bits, so a sum or a shift is folded in only if it does not wrap. */
static void set_guest_address(struct selector *selector, struct x64_instruction *instruction,
                              ir_ref address, uint64_t offset)
{
    const struct ir_graph *graph = selector->graph;
    const struct ir_node *node = node_of(selector, address);
    instruction->kind = X64_B_MEMORY;
    instruction->base = X64_MEMORY;
    if (node->op == IR_CONST && node->immediate + offset <= INT32_MAX) {
        instruction->displacement = (int32_t)(node->immediate + offset);
        return;
    }
    if (node->op == IR_ADD && ir_is_constant(graph, node->in[1]) &&
        select_is_private(selector, address) &&
        ir_upper_bound(graph, address) + offset <= INT32_MAX)
        return set_guest_address(selector, instruction, node->in[0],
                                 offset + node_of(selector, node->in[1])->immediate);
    if (offset > INT32_MAX) {
        struct x64_instruction add = INSTRUCTION(ZYDIS_MNEMONIC_ADD, X64_TIED, 8);
        add.values[X64_A_AT] = select_register(selector, address);
        add.kind = X64_B_MEMORY;
        add.base = X64_POOL;
        add.displacement = (int32_t)x64_add_to_pool(selector->function, offset);
        instruction->values[X64_INDEX_AT] =
            select_emit(selector, add, select_temporary(selector, false));
        return;
    }
    instruction->displacement = (int32_t)offset;
    set_index(selector, instruction, address,
              select_is_scaled(selector, address) && ir_upper_bound(graph, address) < UINT32_MAX);
}

void select_address(struct selector *selector, struct x64_instruction *instruction,
                    const struct ir_node *access)
{
    if (access->op == IR_LOAD || access->op == IR_STORE) {
        set_guest_address(selector, instruction, access->in[0], access->immediate);
        if (selector->nodes[access - selector->graph->nodes].needs_check)
            select_check_bounds(selector, instruction, ir_bytes_of(access->detail), access->source);
        return;
    }
    const struct ir_node *base = node_of(selector, access->in[0]);
    instruction->displacement = (int32_t)access->immediate;
    if (base->op == IR_ADD && select_is_private(selector, access->in[0]))
        select_sum(selector, instruction, base->in[0], base->in[1]);
    else
        set_base(selector, instruction, access->in[0]);
}

void select_fuse(struct selector *selector, struct x64_instruction *instruction, ir_ref load)
{
    const struct ir_node *node = node_of(selector, load);
    selector->nodes[load].is_fused = true;
    select_address(selector, instruction, node);
    if (node->op == IR_LOAD)
        instruction->source = node->source;
}

static unsigned bytes_loaded(const struct ir_node *node)
{
    return node->op == IR_LOAD ? ir_bytes_of(node->detail) : ir_size_of(node->type);
}

void select_operand(struct selector *selector, struct x64_instruction *instruction, ir_ref ref,
                    unsigned allowed)
{
    const struct ir_node *node = node_of(selector, ref);
    if (allowed & SELECT_IMMEDIATE && select_is_immediate(selector, ref, instruction->b_size)) {
        instruction->kind = X64_B_IMMEDIATE;
        instruction->immediate = (int32_t)node->immediate;
    } else if (node->op == IR_CONST) {
        instruction->kind = X64_B_MEMORY;
        instruction->base = X64_POOL;
        instruction->displacement = (int32_t)x64_add_to_pool(selector->function, node->immediate);
    } else if (allowed & SELECT_LOAD && select_can_fuse(selector, ref) &&
               bytes_loaded(node) == instruction->b_size) {
        select_fuse(selector, instruction, ref);
    } else {
        instruction->kind = instruction->b_size > 8 ? X64_B_REGISTER : X64_B_ANYWHERE;
        instruction->values[X64_B_AT] = select_register(selector, ref);
    }
}

/* ---- Conditions ---- */

/* Compares memory with a constant, if `a` is a load that allows it. */
static bool test_memory(struct selector *selector, ZydisMnemonic mnemonic, ir_ref a, ir_ref b,
                        bool is_signed)
{
    const struct ir_node *load = node_of(selector, a);
    if (!select_can_fuse(selector, a) || !select_is_immediate(selector, b, ir_size_of(load->type)))
        return false;
    unsigned bytes = bytes_loaded(load);
    uint64_t constant = node_of(selector, b)->immediate;
    /* A 16-bit immediate stalls the decoder. */
    if (bytes < ir_size_of(load->type) &&
        (is_signed || load->detail & 1 || constant > (bytes == 1 ? UINT8_MAX : INT8_MAX) ||
         (bytes == 2 && mnemonic == ZYDIS_MNEMONIC_TEST)))
        return false;
    struct x64_instruction instruction = INSTRUCTION(mnemonic, X64_B_I, bytes);
    instruction.immediate = (int32_t)constant;
    select_fuse(selector, &instruction, a);
    select_emit(selector, instruction, 0);
    return true;
}

/* `is_private` says that no other instruction will be made from the same nodes. */
static void test_for_zero(struct selector *selector, ir_ref ref, bool is_private)
{
    const struct ir_node *node = node_of(selector, ref);
    unsigned size = ir_size_of(node->type);
    ir_ref zero = ir_constant(selector->function->graph, IR_I32, 0);
    struct x64_instruction test = INSTRUCTION(ZYDIS_MNEMONIC_TEST, X64_B_A, size);
    test.kind = X64_B_REGISTER;
    if (is_private && node->op == IR_AND && select_is_private(selector, ref)) {
        if (test_memory(selector, ZYDIS_MNEMONIC_TEST, node->in[0], node->in[1], false))
            return;
        test.values[X64_B_AT] = select_register(selector, node->in[0]);
        if (select_is_immediate(selector, node->in[1], size)) {
            test.form = X64_B_I;
            test.immediate = (int32_t)node_of(selector, node->in[1])->immediate;
        } else {
            test.values[X64_A_AT] = select_register(selector, node->in[1]);
        }
    } else if (is_private && test_memory(selector, ZYDIS_MNEMONIC_CMP, ref, zero, false)) {
        return;
    } else {
        test.values[X64_A_AT] = test.values[X64_B_AT] = select_register(selector, ref);
    }
    select_emit(selector, test, 0);
}

static enum x64_condition compare_floats(struct selector *selector, const struct ir_node *node,
                                         unsigned allowed)
{
    unsigned size = ir_size_of(node_of(selector, node->in[0])->type);
    bool is_negated = node->detail & 1;
    if (node->detail >= IR_FLT) {
        struct x64_instruction compare = INSTRUCTION(
            size == 4 ? ZYDIS_MNEMONIC_VUCOMISS : ZYDIS_MNEMONIC_VUCOMISD, X64_A_B, size);
        compare.values[X64_A_AT] = select_register(selector, node->in[1]);
        select_operand(selector, &compare, node->in[0], allowed);
        select_emit(selector, compare, 0);
        return (node->detail >= IR_FLE ? X64_AE : X64_A) ^ is_negated;
    }
    /* Equality takes two flags, so it is made as a mask. */
    struct x64_instruction mask =
        INSTRUCTION(size == 4 ? ZYDIS_MNEMONIC_VCMPSS : ZYDIS_MNEMONIC_VCMPSD, X64_O_A_B_I, size);
    mask.values[X64_A_AT] = select_register(selector, node->in[0]);
    select_operand(selector, &mask, node->in[1], allowed);
    struct x64_instruction move = INSTRUCTION(ZYDIS_MNEMONIC_VMOVD, X64_O_B, 4);
    move.kind = X64_B_REGISTER;
    move.values[X64_B_AT] = select_emit(selector, mask, select_temporary(selector, true));
    struct x64_instruction test = INSTRUCTION(ZYDIS_MNEMONIC_TEST, X64_B_A, 4);
    test.kind = X64_B_REGISTER;
    test.values[X64_A_AT] = test.values[X64_B_AT] =
        select_emit(selector, move, select_temporary(selector, false));
    select_emit(selector, test, 0);
    return X64_NE ^ is_negated;
}

enum x64_condition select_condition(struct selector *selector, ir_ref ref)
{
    static const uint8_t conditions[] = {X64_E, X64_NE, X64_L,  X64_GE, X64_LE,
                                         X64_G, X64_B,  X64_AE, X64_BE, X64_A};
    const struct ir_node *node = node_of(selector, ref);
    if (node->op != IR_CMP) {
        test_for_zero(selector, ref, true);
        return X64_NE;
    }
    bool is_private =
        node == selector->node ? selector->nodes[ref].uses == 1 : select_is_private(selector, ref);
    if (node->detail >= IR_FEQ)
        return compare_floats(selector, node, is_private ? SELECT_LOAD : 0);
    ir_ref a = node->in[0];
    ir_ref b = node->in[1];
    uint8_t condition = node->detail;
    if (condition <= IR_NE && ir_is_constant(selector->graph, b) &&
        !node_of(selector, b)->immediate) {
        test_for_zero(selector, a, is_private);
        return conditions[condition];
    }
    bool is_signed = condition >= IR_LT && condition <= IR_GT;
    if (is_private && test_memory(selector, ZYDIS_MNEMONIC_CMP, a, b, is_signed))
        return conditions[condition];
    if (select_can_fuse(selector, a) && !ir_is_constant(selector->graph, b)) {
        a = node->in[1];
        b = node->in[0];
        condition = ir_mirror(condition);
    }
    struct x64_instruction compare =
        INSTRUCTION(ZYDIS_MNEMONIC_CMP, X64_A_B, ir_size_of(node_of(selector, a)->type));
    compare.values[X64_A_AT] = select_register(selector, a);
    select_operand(selector, &compare, b, SELECT_IMMEDIATE | (is_private ? SELECT_LOAD : 0));
    select_emit(selector, compare, 0);
    return conditions[condition];
}
