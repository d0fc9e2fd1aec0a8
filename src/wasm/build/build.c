/* Walks a function's instructions, and builds those that are simple. */
#include "wasm/build/builder.h"

enum { LEAST_INLINING = 2500 };

static const uint32_t *take_counts(const struct builder *builder, uint32_t function)
{
    const wasm_counter *running = builder->request->counts(builder->request->context, function);
    if (!running)
        return NULL;
    uint32_t count = builder->module->functions.items[function].counter_count;
    uint32_t *counts = IR_ARRAY(builder->work, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        counts[i] = atomic_load_explicit(&running[i], memory_order_relaxed);
    ir_push(builder->work, &builder->record->counts, (struct build_counts){function, counts});
    return counts;
}

static const struct listing *listing_of(struct builder *builder, uint32_t function)
{
    IR_EACH (listing, builder->listings) {
        if (listing->function == function)
            return listing;
    }
    struct listing *listing = IR_ARRAY(builder->work, struct listing, 1);
    listing_init(listing, builder->work, builder->module, function);
    listing->counts = take_counts(builder, function);
    ir_push(builder->work, &builder->listings, listing);
    return listing;
}

static void build_access(const struct builder *builder, const struct wasm_instruction *instruction)
{
    const struct wasm_operation *operation = &wasm_operations[instruction->opcode];
    struct ir_node node = {IR_STORE, .immediate = instruction->second};
    node.detail = ir_width_of(operation->width, operation->is_signed);
    if (operation->group == WASM_IS_STORE) {
        node.in[1] = build_pop(builder);
    } else {
        node.op = IR_LOAD;
        node.type = build_type(*operation->result);
    }
    node.in[0] = build_pop(builder);
    ir_ref ref = build_node(builder, node);
    if (node.op == IR_LOAD)
        build_push(builder, ref);
}

static void build_global(const struct builder *builder, const struct wasm_instruction *instruction)
{
    uint32_t index = instruction->index;
    const struct wasm_global_type *global = &builder->module->globals.items[index];
    uint8_t type = build_type(global->type);
    enum ir_field field = global->is_mutable ? IR_OWN : IR_FIXED;
    ir_ref base = IR_THE_INSTANCE;
    uint32_t offset = wasm_global_offset(index);
    if (wasm_global_is_remote(builder->module, index)) {
        base = build_get(builder, IR_I64, IR_FIXED, base, offset);
        field = IR_REMOTE;
        offset = 0;
    }
    if (instruction->opcode == WASM_GLOBAL_SET)
        build_put(builder, field, base, offset, build_pop(builder));
    else if (!global->is_mutable && global->initial.opcode >= WASM_I32_CONST &&
             global->initial.opcode <= WASM_F64_CONST)
        build_push(builder, ir_constant(builder->graph, type, global->initial.value));
    else
        build_push(builder, build_get(builder, type, field, base, offset));
}

static void build_select(const struct builder *builder)
{
    ir_ref condition = build_pop(builder);
    ir_ref b = build_pop(builder);
    ir_ref a = build_pop(builder);
    build_push(builder, BUILD(builder, IR_SELECT, build_type_of(builder, a), 0, condition, a, b));
}

static void build_instruction(struct builder *builder, const struct wasm_instruction *instruction)
{
    struct frame *frame = builder->frame;
    const struct wasm_operation *operation = &wasm_operations[instruction->opcode];
    switch (instruction->opcode) {
    case WASM_CALL:
        return build_call(builder);
    case WASM_CALL_INDIRECT:
        return build_call_indirect(builder);
    case WASM_DROP:
        return (void)build_pop(builder);
    case WASM_SELECT:
    case WASM_SELECT_TYPED:
        return build_select(builder);
    case WASM_LOCAL_GET:
        return build_push(builder, frame->locals[instruction->index]);
    case WASM_LOCAL_SET:
    case WASM_LOCAL_TEE:
        frame->locals[instruction->index] = frame->stack[frame->height - 1];
        frame->height -= instruction->opcode == WASM_LOCAL_SET;
        return;
    case WASM_GLOBAL_GET:
    case WASM_GLOBAL_SET:
        return build_global(builder, instruction);
    case WASM_I32_LOAD ... WASM_I64_STORE32:
        return build_access(builder, instruction);
    case WASM_I32_CONST ... WASM_F64_CONST:
    case WASM_REF_NULL:
        return build_push(builder, ir_constant(builder->graph, build_type(*operation->result),
                                               instruction->bits));
    case WASM_REF_IS_NULL:
        return build_push(builder, build_test(builder, IR_EQ, build_pop(builder), 0));
    case WASM_REF_FUNC:
        return build_push(builder,
                          build_get(builder, IR_I64, IR_FIXED, IR_THE_INSTANCE,
                                    wasm_function_offset(builder->module, instruction->index) +
                                        offsetof(fw_wasm_function, self)));
    default:
        if (operation->group == WASM_IS_HELPED)
            return build_helper_call(builder);
        return build_numeric(builder, instruction->opcode);
    }
}

void build_body(struct builder *builder, struct frame *frame, uint32_t function,
                const ir_ref *arguments)
{
    const struct listing *listing = frame->listing = listing_of(builder, function);
    const struct wasm_body *body = listing->body;
    const struct wasm_signature *signature = wasm_signature_of(builder->module, function);
    builder->record->bytes += body->end - body->start;
    frame->locals = IR_ARRAY(builder->work, ir_ref, body->local_count);
    frame->stack = IR_ARRAY(builder->work, ir_ref, body->max_height);
    frame->label = frame->labels = IR_ARRAY(builder->work, struct label, body->max_nesting);
    frame->label->start = NO_INDEX;
    frame->label->target = (struct merge){.live = listing->items[body->instruction_count - 1].live,
                                          .arity = signature->result_count};
    for (uint32_t i = 0; i < body->local_count; i++)
        frame->locals[i] = i < signature->param_count
                               ? arguments[i]
                               : ir_constant(builder->graph, build_type(listing->types[i]), 0);
    builder->frame = frame;
    ir_spend(builder->work, body->instruction_count);
    for (frame->index = 0; frame->index < body->instruction_count; frame->index++) {
        const struct wasm_instruction *instruction = &build_item(frame)->instruction;
        builder->source = frame->site << IR_POSITION_BITS | instruction->position;
        if (instruction->opcode <= WASM_RETURN)
            build_control(builder);
        else if (builder->block)
            build_instruction(builder, instruction);
    }
}

void build_graph(struct ir_graph *graph, const struct build_request *request,
                 struct build_record *record)
{
    const struct wasm_module *module = request->module;
    const struct wasm_signature *signature = wasm_signature_of(module, request->function);
    uint32_t size = module->functions.items[request->function].instruction_count;
    struct builder builder = {graph,
                              graph->work,
                              request,
                              module,
                              record,
                              .block = ir_add_block(graph),
                              .inlining_left = LEAST_INLINING + size / 2};
    graph->memory_size = (uint64_t)module->memory.min * WASM_PAGE_SIZE;
    ir_push(graph->work, &record->sites, (struct wasm_site){.function = request->function});
    ir_ref *arguments = IR_ARRAY(graph->work, ir_ref, signature->param_count);
    if (request->loop) {
        builder.interpreter_locals = BUILD(&builder, IR_PARAM, IR_I64, 0, 0);
        builder.loop_entry = builder.block;
        builder.block = NULL;
    } else {
        build_parameters(&builder, signature, arguments);
    }
    struct frame frame = {.weight = 1};
    build_body(&builder, &frame, request->function, arguments);
    if (builder.loop_entry)
        fw_replay_fail("the function has no loop at position %u", request->loop);
    if (builder.block)
        build_return(&builder);
}
