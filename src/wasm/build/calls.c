/* Calls, arguments and results. */
#include "wasm/build/builder.h"

/* Counts the registers of each kind. False once those of this type have run out. */
static bool take_register(unsigned used[2], unsigned type)
{
    return used[ir_is_float(type)]++ <
           (ir_is_float(type) ? IR_FLOAT_ARGUMENTS : IR_INTEGER_ARGUMENTS);
}

static ir_ref overflow_of(const struct builder *builder)
{
    return build_get(builder, IR_I64, IR_FIXED, IR_THE_INSTANCE,
                     offsetof(fw_wasm_instance, overflow));
}

static ir_ref get_passed(const struct builder *builder, char letter, uint32_t index)
{
    return build_get(builder, build_type(letter), IR_PASSED, overflow_of(builder),
                     index * sizeof(uint64_t));
}

static void put_passed(const struct builder *builder, ir_ref value, uint32_t index)
{
    build_put(builder, IR_PASSED, overflow_of(builder), index * sizeof(uint64_t), value);
}

void build_parameters(const struct builder *builder, const struct wasm_signature *signature,
                      ir_ref *values)
{
    unsigned used[2] = {0};
    for (uint32_t i = 0; i < signature->param_count; i++) {
        uint8_t type = build_type(signature->params[i]);
        struct ir_node node = {IR_PARAM, type, .immediate = used[ir_is_float(type)]};
        values[i] = take_register(used, type) ? build_node(builder, node) : 0;
    }
    for (uint32_t i = 0; i < signature->param_count; i++)
        values[i] = values[i] ?: get_passed(builder, signature->params[i], i);
}

void build_return(struct builder *builder)
{
    const struct frame *frame = builder->frame;
    uint32_t count = frame->labels->target.arity;
    const ir_ref *results = frame->stack + frame->height - count;
    for (uint32_t i = 1; i < count; i++)
        put_passed(builder, results[i], i);
    ir_ref node = BUILD(builder, IR_RETURN, IR_VOID, 0, 0);
    if (count > 0)
        ir_add_input(builder->graph, node, *results);
    builder->block = NULL;
}

/* Of `function`; or if that is 0, of the one at `offset` in the instance. */
static void call(const struct builder *builder, const struct wasm_signature *signature,
                 ir_ref function, uint32_t offset)
{
    struct frame *frame = builder->frame;
    frame->height -= signature->param_count;
    const ir_ref *arguments = frame->stack + frame->height;
    ir_ref ref = ir_add_node(
        builder->graph,
        (struct ir_node){function ? IR_CALL_REF : IR_CALL,
                         signature->result_count ? build_type(*signature->results) : IR_VOID, 0,
                         builder->block->id, builder->source, .immediate = offset});
    unsigned used[2] = {0};
    for (uint32_t i = 0; i < signature->param_count; i++) {
        if (take_register(used, build_type_of(builder, arguments[i])))
            ir_add_input(builder->graph, ref, arguments[i]);
        else
            put_passed(builder, arguments[i], i);
    }
    if (function)
        ir_add_input(builder->graph, ref, function);
    ir_push(builder->work, &builder->block->nodes, ref);
    for (uint32_t i = 0; i < signature->result_count; i++)
        build_push(builder, i == 0 ? ref : get_passed(builder, signature->results[i], i));
}

static const uint32_t *counts_here(const struct frame *frame)
{
    static const uint32_t none[WASM_INDIRECT_COUNTERS];
    const uint32_t *counts = frame->listing->counts;
    return counts ? counts + build_item(frame)->instruction.counter : none;
}

void build_call(struct builder *builder)
{
    uint32_t callee = build_item(builder->frame)->instruction.index;
    uint32_t offset = wasm_function_offset(builder->module, callee);
    const struct wasm_signature *signature = wasm_signature_of(builder->module, callee);
    uint32_t count = *counts_here(builder->frame);
    if (callee < builder->module->imported[FW_WASM_FUNCTION])
        call(builder, signature,
             build_get(builder, IR_I64, IR_FIXED, IR_THE_INSTANCE,
                       offset + offsetof(fw_wasm_function, self)),
             0);
    else if (build_chooses_to_inline(builder, callee, count))
        build_inlined(builder, callee, count);
    else
        call(builder, signature, 0, offset);
}

static ir_ref element_at(const struct builder *builder, uint32_t table_index, ir_ref index)
{
    ir_ref table = build_get(builder, IR_I64, IR_FIXED, IR_THE_INSTANCE,
                             wasm_table_offset(builder->module, table_index));
    ir_ref size = build_get(builder, IR_I32, IR_MANAGED, table, offsetof(struct wasm_table, size));
    build_check(builder, FW_WASM_TRAP_UNDEFINED_ELEMENT,
                BUILD(builder, IR_CMP, IR_I32, IR_NOT_BELOW, index, size));
    ir_ref elements =
        build_get(builder, IR_I64, IR_MANAGED, table, offsetof(struct wasm_table, elements));
    ir_ref offset = BUILD(builder, IR_SHL, IR_I64, 0, BUILD(builder, IR_ZEXT, IR_I64, 0, index),
                          ir_constant(builder->graph, IR_I64, 3));
    return build_get(builder, IR_I64, IR_MANAGED,
                     BUILD(builder, IR_ADD, IR_I64, 0, elements, offset), 0);
}

static void call_checked(const struct builder *builder, uint32_t type, ir_ref function)
{
    build_check(builder, FW_WASM_TRAP_NULL_ELEMENT, build_test(builder, IR_EQ, function, 0));
    ir_ref wanted = build_get(builder, IR_I32, IR_FIXED, IR_THE_INSTANCE,
                              wasm_signature_offset(builder->module, type));
    ir_ref found =
        build_get(builder, IR_I32, IR_FIXED, function, offsetof(fw_wasm_function, signature));
    build_check(builder, FW_WASM_TRAP_SIGNATURE_MISMATCH,
                BUILD(builder, IR_CMP, IR_I32, IR_NE, wanted, found));
    call(builder, &builder->module->types.items[type], function, 0);
}

/* Counts that come from a dump may name anything. */
static bool can_be_target(const struct wasm_module *module, uint32_t callee,
                          const struct wasm_signature *signature)
{
    return callee >= module->imported[FW_WASM_FUNCTION] && callee < module->functions.count &&
           strcmp(wasm_signature_of(module, callee)->params, signature->params) == 0;
}

/* Adds a path for one target, and goes on where the function is another. */
static void inline_if_target(struct builder *builder, ir_ref function, uint32_t callee,
                             uint32_t count, float chance, struct merge *after)
{
    struct frame *frame = builder->frame;
    uint32_t height = frame->height;
    uint32_t arity = wasm_signature_of(builder->module, callee)->param_count;
    ir_ref *arguments = IR_ARRAY(builder->work, ir_ref, arity);
    memcpy(arguments, frame->stack + height - arity, arity * sizeof *arguments);
    ir_ref expected =
        BUILD(builder, IR_ADD, IR_I64, 0, IR_THE_INSTANCE,
              ir_constant(builder->graph, IR_I64, wasm_function_offset(builder->module, callee)));
    struct ir_block *other =
        build_branch(builder, BUILD(builder, IR_CMP, IR_I32, IR_EQ, function, expected), chance);
    build_inlined(builder, callee, count);
    build_jump(builder, after);
    builder->block = other;
    frame->height = height;
    memcpy(frame->stack + height - arity, arguments, arity * sizeof *arguments);
}

void build_call_indirect(struct builder *builder)
{
    const struct frame *frame = builder->frame;
    const struct listed *item = build_item(frame);
    const struct wasm_signature *signature = &builder->module->types.items[item->instruction.index];
    const uint32_t *counts = counts_here(frame);
    ir_ref index = build_pop(builder);
    build_forced_exit(builder, index);
    ir_ref function = element_at(builder, item->instruction.second, index);
    uint32_t height = frame->height - signature->param_count;
    struct merge after = {.live = item->live, .arity = signature->result_count};
    uint32_t others = *counts;
    for (unsigned i = 0; i < WASM_USUAL_TARGETS; i++) {
        const uint32_t *pair = counts + 1 + 2 * (i ^ (counts[2] < counts[4]));
        uint32_t share = MIN(pair[1], others);
        if (share == 0 || share < others / 4 || !ir_is_enabled(builder->work, IR_PASS_SPECULATE) ||
            !can_be_target(builder->module, pair[0] - 1, signature) ||
            !build_chooses_to_inline(builder, pair[0] - 1, share))
            continue;
        inline_if_target(builder, function, pair[0] - 1, share,
                         MIN((float)share / ((float)others + 0.25F), 0.999999F), &after);
        others -= share;
    }
    if (others == 0 && build_may_speculate(builder, *counts) &&
        IR_STEP_OF(builder->work, IR_PASS_SPECULATE, "the call of v%u has no other target",
                   function))
        build_exit(builder, IR_REASON_TARGET, index);
    else
        call_checked(builder, item->instruction.index, function);
    if (after.block) {
        build_jump(builder, &after);
        build_enter(builder, &after, height);
    }
}

void build_helper_call(const struct builder *builder)
{
    enum { OPERANDS = 3 };
    struct frame *frame = builder->frame;
    struct ir_graph *graph = builder->graph;
    const struct wasm_instruction *instruction = &build_item(frame)->instruction;
    const struct wasm_operation *operation = &wasm_operations[instruction->opcode];
    size_t offset = offsetof(fw_wasm_instance, helpers) + operation->helper * sizeof(wasm_helper *);
    ir_ref ref = build_node(
        builder, (struct ir_node){IR_CALL, *operation->result ? build_type(*operation->result) : 0,
                                  .immediate = offset});
    ir_add_input(graph, ref, IR_THE_INSTANCE);
    frame->height -= operation->operand_count;
    for (unsigned i = 0; i < OPERANDS; i++)
        ir_add_input(graph, ref,
                     i < operation->operand_count ? frame->stack[frame->height + i]
                                                  : ir_constant(graph, IR_I32, 0));
    if (operation->immediate != WASM_HAS_MEMORY && operation->immediate != WASM_HAS_TWO_MEMORIES) {
        ir_add_input(graph, ref, ir_constant(graph, IR_I32, instruction->index));
        ir_add_input(graph, ref, ir_constant(graph, IR_I32, instruction->second));
    }
    if (*operation->result)
        build_push(builder, ref);
}
