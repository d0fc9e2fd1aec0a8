/* Instruction selection: what each kind of node becomes. */
#include "wasm/x64/selector.h"

#define M(name) ZYDIS_MNEMONIC_##name
#define BY_SIZE(size, name) ((size) == 4 ? M(name##S) : M(name##D))

enum { VECTOR_SIZE = 16, UNORDERED = 3, WITHOUT_INEXACT = 8 };

static const uint16_t integer_mnemonics[IR_OP_COUNT] = {
    [IR_ADD] = M(ADD),      [IR_SUB] = M(SUB),  [IR_MUL] = M(IMUL),  [IR_MULHI] = M(MUL),
    [IR_SDIV] = M(IDIV),    [IR_UDIV] = M(DIV), [IR_SREM] = M(IDIV), [IR_UREM] = M(DIV),
    [IR_AND] = M(AND),      [IR_OR] = M(OR),    [IR_XOR] = M(XOR),   [IR_SHL] = M(SHL),
    [IR_SAR] = M(SAR),      [IR_SHR] = M(SHR),  [IR_CLZ] = M(LZCNT), [IR_CTZ] = M(TZCNT),
    [IR_POPCNT] = M(POPCNT)};

static const uint16_t float_mnemonics[IR_OP_COUNT][2] = {
    [IR_ADD] = {M(VADDSS), M(VADDSD)},         [IR_SUB] = {M(VSUBSS), M(VSUBSD)},
    [IR_MUL] = {M(VMULSS), M(VMULSD)},         [IR_FDIV] = {M(VDIVSS), M(VDIVSD)},
    [IR_MIN] = {M(VMINSS), M(VMINSD)},         [IR_MAX] = {M(VMAXSS), M(VMAXSD)},
    [IR_AND] = {M(VANDPS), M(VANDPS)},         [IR_OR] = {M(VORPS), M(VORPS)},
    [IR_XOR] = {M(VXORPS), M(VXORPS)},         [IR_SQRT] = {M(VSQRTSS), M(VSQRTSD)},
    [IR_ROUND] = {M(VROUNDSS), M(VROUNDSD)},   [IR_CONVERT] = {M(VCVTSI2SS), M(VCVTSI2SD)},
    [IR_RESIZE] = {M(VCVTSD2SS), M(VCVTSS2SD)}};

static const struct ir_node *input(const struct selector *selector, unsigned index)
{
    return ir_at(selector->graph, selector->node->in[index]);
}

static x64_value emit_on_values(struct selector *selector, struct x64_instruction instruction,
                                x64_value a, x64_value b, x64_value out)
{
    instruction.kind = b ? X64_B_REGISTER : X64_B_NONE;
    instruction.values[X64_A_AT] = a;
    instruction.values[X64_B_AT] = b;
    return select_emit(selector, instruction, out);
}

/* B is the node's first operand, of which it reads `b_size` bytes. */
static void select_unary(struct selector *selector, struct x64_instruction instruction,
                         unsigned b_size, x64_value out)
{
    instruction.b_size = (uint8_t)b_size;
    select_operand(selector, &instruction, selector->node->in[0], SELECT_LOAD);
    select_emit(selector, instruction, out);
}

static void select_binary(struct selector *selector, struct x64_instruction instruction,
                          unsigned allowed, x64_value out)
{
    const struct ir_node *node = selector->node;
    bool commutes = ir_traits(node) & IR_COMMUTES;
    bool swaps = commutes && input(selector, 1)->op != IR_CONST &&
                 (input(selector, 0)->op == IR_CONST || select_can_fuse(selector, node->in[0]));
    instruction.commutes = commutes;
    instruction.values[X64_A_AT] = select_register(selector, node->in[swaps]);
    select_operand(selector, &instruction, node->in[!swaps], allowed);
    select_emit(selector, instruction, out);
}

/* ---- Integers ---- */

static bool select_as_lea(struct selector *selector, unsigned size, x64_value out)
{
    const struct ir_node *node = selector->node;
    const struct ir_node *a = input(selector, 0);
    struct x64_instruction lea = INSTRUCTION(M(LEA), X64_O_B, size);
    lea.b_size = 8;
    bool has_constant = select_is_immediate(selector, node->in[1], size);
    lea.displacement = has_constant ? (int32_t)input(selector, 1)->immediate : 0;
    if (has_constant && a->op == IR_INSTANCE) {
        lea.kind = X64_B_MEMORY;
        lea.base = X64_INSTANCE;
    } else if (has_constant && a->op == IR_ADD && select_is_private(selector, node->in[0]) &&
               !select_can_fuse(selector, a->in[0]) && !select_can_fuse(selector, a->in[1])) {
        select_sum(selector, &lea, a->in[0], a->in[1]);
    } else if (has_constant && select_is_scaled(selector, node->in[0])) {
        lea.kind = X64_B_MEMORY;
        lea.scale = (uint8_t)ir_at(selector->graph, a->in[1])->immediate;
        lea.values[X64_INDEX_AT] = select_register(selector, a->in[0]);
    } else if (!has_constant && (select_is_scaled(selector, node->in[0]) ||
                                 select_is_scaled(selector, node->in[1]))) {
        select_sum(selector, &lea, node->in[0], node->in[1]);
    } else {
        return false;
    }
    select_emit(selector, lea, out);
    return true;
}

static void select_product(struct selector *selector, unsigned size, x64_value out)
{
    struct x64_instruction instruction = INSTRUCTION(M(IMUL), X64_TIED, size);
    if (!select_is_immediate(selector, selector->node->in[1], size))
        return select_binary(selector, instruction, SELECT_LOAD, out);
    instruction.immediate = (int32_t)input(selector, 1)->immediate;
    instruction.form = X64_O_B_I;
    if (instruction.immediate != 3 && instruction.immediate != 5 && instruction.immediate != 9)
        return select_unary(selector, instruction, size, out);
    struct x64_instruction lea = INSTRUCTION(M(LEA), X64_O_B, size);
    lea.kind = X64_B_MEMORY;
    lea.b_size = 8;
    lea.scale = (uint8_t)__builtin_ctz((unsigned)instruction.immediate - 1);
    lea.values[X64_B_AT] = lea.values[X64_INDEX_AT] =
        select_register(selector, selector->node->in[0]);
    select_emit(selector, lea, out);
}

static void select_shift(struct selector *selector, unsigned size, x64_value out)
{
    const struct ir_node *node = selector->node;
    bool is_rotation = node->op >= IR_ROTL;
    if (input(selector, 1)->op == IR_CONST) {
        uint64_t count = input(selector, 1)->immediate;
        struct x64_instruction shift = INSTRUCTION(M(RORX), X64_O_B_I, size);
        shift.immediate = (int32_t)((node->op == IR_ROTL ? -count : count) % (8 * size));
        if (is_rotation)
            return select_unary(selector, shift, size, out);
        shift.mnemonic = integer_mnemonics[node->op];
        shift.form = X64_TIED;
        shift.kind = X64_B_IMMEDIATE;
        shift.values[X64_A_AT] = select_register(selector, node->in[0]);
        return (void)select_emit(selector, shift, out);
    }
    bool is_left = node->op == IR_SHL || node->op == IR_ROTL;
    x64_value value = select_register(selector, node->in[0]);
    x64_value count = select_register(selector, node->in[1]);
    x64_value first =
        emit_on_values(selector,
                       INSTRUCTION(is_left              ? M(SHLX)
                                   : node->op == IR_SAR ? M(SARX)
                                                        : M(SHRX),
                                   X64_O_B_A, size),
                       count, value, is_rotation ? select_temporary(selector, false) : out);
    if (!is_rotation)
        return;
    /* Two shifts need no fixed register. */
    x64_value rest = emit_on_values(selector, INSTRUCTION(M(NEG), X64_TIED, size), count, 0,
                                    select_temporary(selector, false));
    x64_value second =
        emit_on_values(selector, INSTRUCTION(is_left ? M(SHRX) : M(SHLX), X64_O_B_A, size), rest,
                       value, select_temporary(selector, false));
    emit_on_values(selector, INSTRUCTION(M(OR), X64_TIED, size), first, second, out);
}

static void select_integer(struct selector *selector, x64_value out)
{
    const struct ir_node *node = selector->node;
    unsigned size = ir_size_of(node->type);
    struct x64_instruction instruction = INSTRUCTION(integer_mnemonics[node->op], X64_TIED, size);
    uint64_t mask = input(selector, 1)->op == IR_CONST ? input(selector, 1)->immediate : 0;
    if (node->op == IR_ADD && select_as_lea(selector, size, out))
        return;
    if (node->op == IR_AND && (mask == UINT8_MAX || mask == UINT16_MAX))
        return select_unary(selector, INSTRUCTION(M(MOVZX), X64_O_B, 4), 1 + (mask > UINT8_MAX),
                            out);
    if (node->op == IR_AND && mask == UINT32_MAX)
        return select_unary(selector, INSTRUCTION(M(MOV), X64_O_B, 4), 4, out);
    switch (node->op) {
    case IR_MUL:
        return select_product(selector, size, out);
    case IR_MULHI ... IR_UREM:
        instruction.form = X64_WIDE;
        instruction.detail = node->op == IR_SDIV || node->op == IR_UDIV ? X64_RAX : X64_RDX;
        return select_binary(selector, instruction, 0, out);
    case IR_SHL ... IR_ROTR:
        return select_shift(selector, size, out);
    case IR_CLZ ... IR_POPCNT:
        instruction.form = X64_O_B;
        return select_unary(selector, instruction, size, out);
    default:
        return select_binary(selector, instruction, SELECT_IMMEDIATE | SELECT_LOAD, out);
    }
}

/* ---- Floats ---- */

static x64_value combine(struct selector *selector, ZydisMnemonic mnemonic, x64_value a,
                         x64_value b)
{
    struct x64_instruction instruction = INSTRUCTION(mnemonic, X64_O_A_B, VECTOR_SIZE);
    if (mnemonic == M(VCMPSS) || mnemonic == M(VCMPSD)) {
        instruction.form = X64_O_A_B_I;
        instruction.immediate = UNORDERED;
    }
    return emit_on_values(selector, instruction, a, b, select_temporary(selector, true));
}

/* The machine gives its second operand for two zeroes or a NaN. So both orders are combined for
 * the zero's sign, and a NaN is taken from the sum. */
static void select_extreme(struct selector *selector, unsigned size, x64_value out)
{
    const struct ir_node *node = selector->node;
    ZydisMnemonic mnemonic = float_mnemonics[node->op][size == 8];
    x64_value a = select_register(selector, node->in[0]);
    x64_value b = select_register(selector, node->in[1]);
    x64_value one = combine(selector, mnemonic, a, b);
    x64_value other = combine(selector, mnemonic, b, a);
    x64_value number = combine(selector, node->op == IR_MIN ? M(VORPS) : M(VANDPS), one, other);
    x64_value is_nan = combine(selector, BY_SIZE(size, VCMPS), a, b);
    x64_value nan =
        combine(selector, M(VANDPS), is_nan, combine(selector, BY_SIZE(size, VADDS), a, b));
    emit_on_values(selector, INSTRUCTION(M(VORPS), X64_O_A_B, VECTOR_SIZE), nan,
                   combine(selector, M(VANDNPS), is_nan, number), out);
}

static void select_float(struct selector *selector, x64_value out)
{
    const struct ir_node *node = selector->node;
    unsigned size = ir_size_of(node->type);
    struct x64_instruction instruction =
        INSTRUCTION(float_mnemonics[node->op][size == 8], X64_O_A_B, size);
    if (node->op == IR_MIN || node->op == IR_MAX)
        return select_extreme(selector, size, out);
    if (node->op >= IR_AND && node->op <= IR_XOR)
        instruction.b_size = VECTOR_SIZE;
    if (ir_ops[node->op].count == 2)
        return select_binary(selector, instruction, SELECT_LOAD, out);
    instruction.form = node->op == IR_ROUND ? X64_O_Z_B_I : X64_O_Z_B;
    instruction.immediate = node->detail | WITHOUT_INEXACT;
    select_unary(selector, instruction, ir_size_of(input(selector, 0)->type), out);
}

/* ---- Memory ---- */

static ZydisMnemonic widening(unsigned width)
{
    return width == IR_S32 ? M(MOVSXD) : width & 1 ? M(MOVSX) : width < IR_U32 ? M(MOVZX) : M(MOV);
}

static void select_load(struct selector *selector, x64_value out)
{
    const struct ir_node *node = selector->node;
    unsigned size = ir_size_of(node->type);
    unsigned width = node->op == IR_LOAD ? node->detail : ir_width_of(size, false);
    unsigned written = width & 1 || width == IR_U64 ? size : 4;
    ZydisMnemonic mnemonic = ir_is_float(node->type) ? BY_SIZE(size, VMOVS) : widening(width);
    struct x64_instruction load = INSTRUCTION(mnemonic, X64_O_B, written);
    load.b_size = (uint8_t)ir_bytes_of(width);
    select_address(selector, &load, node);
    select_emit(selector, load, out);
}

/* The index of the operand of the stored value that is loaded from the same place, or -1. */
static int updated_operand(const struct selector *selector, unsigned bytes)
{
    enum { IN_PLACE = 1 << IR_ADD | 1 << IR_SUB | 1 << IR_AND | 1 << IR_OR | 1 << IR_XOR };
    const struct ir_node *store = selector->node;
    const struct ir_node *value = input(selector, 1);
    if (store->op != IR_STORE || value->op > IR_XOR || !(IN_PLACE >> value->op & 1) ||
        ir_is_float(value->type) || !select_is_private(selector, store->in[1]))
        return -1;
    for (int i = 0; i <= (value->op != IR_SUB); i++) {
        const struct ir_node *load = ir_at(selector->graph, value->in[i]);
        if (load->op == IR_LOAD && select_can_fuse(selector, value->in[i]) &&
            load->in[0] == store->in[0] && load->immediate == store->immediate &&
            ir_bytes_of(load->detail) == bytes)
            return i;
    }
    return -1;
}

static void select_store(struct selector *selector)
{
    const struct ir_node *node = selector->node;
    const struct ir_node *value = input(selector, 1);
    unsigned bytes = node->op == IR_STORE ? ir_bytes_of(node->detail) : ir_size_of(value->type);
    struct x64_instruction store = INSTRUCTION(M(MOV), X64_B_A, bytes);
    ir_ref operand = node->in[1];
    int updated = updated_operand(selector, bytes);
    if (updated >= 0) {
        store.mnemonic = integer_mnemonics[value->op];
        operand = value->in[!updated];
        select_fuse(selector, &store, value->in[updated]);
    } else {
        select_address(selector, &store, node);
    }
    if (select_is_immediate(selector, operand, bytes)) {
        store.form = X64_B_I;
        store.immediate = (int32_t)ir_at(selector->graph, operand)->immediate;
    } else {
        store.mnemonic = ir_is_float(value->type) ? BY_SIZE(bytes, VMOVS) : store.mnemonic;
        store.values[X64_A_AT] = select_register(selector, operand);
    }
    select_emit(selector, store, 0);
}

/* ---- Control ---- */

static void select_on_condition(struct selector *selector, struct x64_instruction instruction,
                                ir_ref condition, x64_value out)
{
    instruction.detail = (uint8_t)(condition ? select_condition(selector, condition) : X64_ALWAYS);
    select_emit(selector, instruction, out);
}

static void select_choice(struct selector *selector, x64_value out)
{
    const struct ir_node *node = selector->node;
    struct x64_instruction choose = INSTRUCTION(0, X64_CHOOSE, ir_size_of(node->type));
    choose.commutes = true;
    choose.kind = ir_is_float(node->type) ? X64_B_REGISTER : X64_B_ANYWHERE;
    choose.values[X64_A_AT] = select_register(selector, node->in[2]);
    choose.values[X64_B_AT] = select_register(selector, node->in[1]);
    select_on_condition(selector, choose, node->in[0], out);
}

static void select_switch(struct selector *selector)
{
    struct x64_instruction table = INSTRUCTION(M(LEA), X64_O_B, 8);
    table.kind = X64_B_MEMORY;
    table.base = X64_CASES;
    struct x64_instruction distance = INSTRUCTION(M(MOVSXD), X64_O_B, 8);
    distance.kind = X64_B_MEMORY;
    distance.b_size = 4;
    distance.scale = 2;
    distance.values[X64_INDEX_AT] = select_register(selector, selector->node->in[0]);
    x64_value start = select_emit(selector, table, select_temporary(selector, false));
    distance.values[X64_B_AT] = start;
    x64_value offset = select_emit(selector, distance, select_temporary(selector, false));
    x64_value target = emit_on_values(selector, INSTRUCTION(M(ADD), X64_TIED, 8), offset, start,
                                      select_temporary(selector, false));
    emit_on_values(selector, INSTRUCTION(M(JMP), X64_SWITCH, 8), target, 0, 0);
}

static void list_inputs(const struct selector *selector, ir_ref ref)
{
    struct ir_inputs inputs = ir_inputs_of(selector->graph, ir_at(selector->graph, ref));
    for (uint32_t i = 0; i < inputs.count; i++)
        inputs.items[i] = select_listed(selector, inputs.items[i]);
}

static void select_with_list(struct selector *selector, enum x64_form form, ir_ref ref)
{
    struct x64_instruction instruction = INSTRUCTION(0, (uint8_t)form, 8);
    instruction.node = ref;
    list_inputs(selector, ref);
    selector->function->has_calls |= form == X64_CALL;
    selector->function->blocks[selector->node->block].call_count += form == X64_CALL;
    select_emit(selector, instruction, selector->node->type == IR_VOID ? 0 : ref);
}

static void select_node(struct selector *selector, ir_ref ref)
{
    const struct ir_node *node = selector->node;
    unsigned size = ir_size_of(node->type);
    struct x64_instruction special = INSTRUCTION(0, X64_PARAMETER, size);
    switch (node->op) {
    case IR_PARAM:
        special.detail = ir_is_float(node->type) ? (uint8_t)(X64_XMM0 + node->immediate)
                                                 : x64_integer_arguments[node->immediate];
        return (void)select_emit(selector, special, ref);
    case IR_CMP:
        return select_on_condition(selector, INSTRUCTION(0, X64_SET, 4), ref, ref);
    case IR_SELECT:
        return select_choice(selector, ref);
    case IR_WRAP:
    case IR_ZEXT:
        return select_unary(selector, INSTRUCTION(M(MOV), X64_O_B, 4), 4, ref);
    case IR_SEXT:
        return select_unary(selector, INSTRUCTION(widening(node->detail), X64_O_B, size),
                            ir_bytes_of(node->detail), ref);
    case IR_TRUNCATE:
        special.b_size = (uint8_t)ir_size_of(input(selector, 0)->type);
        return select_unary(
            selector,
            INSTRUCTION(special.b_size == 4 ? M(VCVTTSS2SI) : M(VCVTTSD2SI), X64_O_B, size),
            special.b_size, ref);
    case IR_BITCAST:
        return (void)emit_on_values(selector,
                                    INSTRUCTION(size == 4 ? M(VMOVD) : M(VMOVQ), X64_O_B, size), 0,
                                    select_register(selector, node->in[0]), ref);
    case IR_LOAD:
    case IR_GET:
        return select_load(selector, ref);
    case IR_STORE:
    case IR_PUT:
        return select_store(selector);
    case IR_CHECK:
    case IR_TRAP:
        special.form = X64_TRAP;
        special.immediate = node->detail;
        return select_on_condition(selector, special, node->op == IR_CHECK ? node->in[0] : 0, 0);
    case IR_CALL:
    case IR_CALL_REF:
        return select_with_list(selector, X64_CALL, ref);
    case IR_JUMP:
    case IR_BRANCH:
        return select_on_condition(selector, INSTRUCTION(0, X64_JUMP, 8),
                                   node->op == IR_BRANCH ? node->in[0] : 0, 0);
    case IR_SWITCH:
        return select_switch(selector);
    case IR_RETURN:
    case IR_EXIT:
        return select_with_list(selector, node->op == IR_EXIT ? X64_EXIT : X64_RETURN, ref);
    default:
        return ir_is_float(node->type) ? select_float(selector, ref)
                                       : select_integer(selector, ref);
    }
}

/* ---- Blocks ---- */

static void note_node(const struct selector *selector, ir_ref ref, uint32_t *epoch)
{
    struct ir_node *node = ir_at(selector->graph, ref);
    struct ir_inputs inputs = ir_inputs_of(selector->graph, node);
    IR_EACH (used, inputs)
        selector->nodes[used].uses++;
    selector->nodes[ref].epoch = *epoch;
    *epoch += (ir_traits(node) & (IR_WRITES | IR_MAY_TRAP)) != 0;
    *x64_info(selector->function, ref) = x64_new_info(ref, ir_is_float(node->type));
}

static void note_block(const struct selector *selector, const struct ir_block *block)
{
    uint32_t epoch = 0;
    IR_EACH (phi, block->phis) {
        note_node(selector, phi, &epoch);
        list_inputs(selector, phi);
    }
    IR_EACH (ref, block->nodes)
        note_node(selector, ref, &epoch);
    note_node(selector, block->end, &epoch);
    for (uint32_t i = 0; i < block->predecessors.count; i++)
        selector->function->blocks[block->predecessors.items[i]->id].path = i;
}

static void select_block(struct selector *selector, const struct ir_block *block, uint32_t *starts)
{
    uint32_t groups = 0;
    selector->made.count = 0;
    for (uint32_t i = block->nodes.count + 1; i-- > 0;) {
        ir_ref ref = i == block->nodes.count ? block->end : block->nodes.items[i];
        const struct selected *selected = &selector->nodes[ref];
        selector->node = ir_at(selector->graph, ref);
        bool must_run = ir_traits(selector->node) & (IR_WRITES | IR_MAY_TRAP | IR_ENDS_BLOCK);
        if (!selected->is_needed && (selected->is_fused || !must_run))
            continue;
        selector->epoch = selected->epoch;
        starts[groups++] = selector->made.count;
        select_node(selector, ref);
    }
    struct x64_block *out = &selector->function->blocks[block->id];
    out->instructions =
        ir_take(selector->function->work, selector->made.count * sizeof *out->instructions);
    for (uint32_t end = selector->made.count; groups-- > 0; end = starts[groups]) {
        for (uint32_t i = starts[groups]; i < end; i++)
            out->instructions[out->count++] = selector->made.items[i];
    }
}

struct x64_function *x64_select(struct ir_graph *graph)
{
    struct ir_work *work = graph->work;
    ir_constant(graph, IR_I32, 0); /* so that asking for it adds no node later */
    uint32_t count = graph->node_count;
    struct x64_function *function = IR_ARRAY(work, struct x64_function, 1);
    uint32_t capacity = count + count / 4 + 8;
    *function = (struct x64_function){
        graph, work, IR_ARRAY(work, struct x64_block, graph->blocks.count),
        .values = {IR_ARRAY(work, struct x64_value_info, capacity), count, capacity}};
    struct selector selector = {function, graph, .nodes = IR_ARRAY(work, struct selected, count)};
    uint32_t *starts = ir_take(work, count * sizeof *starts);
    IR_EACH (block, graph->order)
        note_block(&selector, block);
    if (work->options->checks_bounds)
        select_find_checks(&selector);
    for (uint32_t i = graph->order.count; i-- > 0;)
        select_block(&selector, graph->order.items[i], starts);
    return function;
}
