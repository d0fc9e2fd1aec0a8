/* A function's code: its frame, its blocks, its calls and traps, and all that describes them. */
#include "wasm/runtime/instance.h"
#include "wasm/x64/emitter.h"
#include "wasm/x64/layout.h"

#define HOT_LOOP 3.0F

/* A smaller frame is covered by the reserve below the limit of the stack. */
enum { SMALL_FRAME = 4096, LOOP_ALIGNMENT = 16, FUNCTION_ALIGNMENT = 32 };

#define FIELD(name) X64_AT(X64_INSTANCE, offsetof(fw_wasm_instance, name), 8)

struct trap {
    uint32_t label;
    fw_wasm_cause cause;
    ir_source source;
};

struct exit {
    uint32_t label;
    const struct ir_block *block;
};

struct writing {
    struct emitter emitter;
    struct x64_assembler *assembler;
    struct x64_function *function;
    struct x64_code *code;
    struct ir_block **targets; /* see layout.h. A block's label is its id. */
    uint32_t frame_size;
    ir_source source;
    IR_VECTOR(struct trap) traps;
    IR_VECTOR(struct exit) exits;
    ir_blocks switches;
    IR_VECTOR(struct x64_mark) marks; /* until the end, the offsets in `code` are indices here */
};

static uint8_t dwarf_number(unsigned reg)
{
    static const uint8_t first[] = {FW_X86_64_RAX, FW_X86_64_RCX, FW_X86_64_RDX, FW_X86_64_RBX,
                                    FW_X86_64_RSP, FW_X86_64_RBP, FW_X86_64_RSI, FW_X86_64_RDI};
    return (uint8_t)(reg < X64_R8     ? first[reg]
                     : reg < X64_XMM0 ? reg
                                      : FW_X86_64_XMM0 + reg - X64_XMM0);
}

static uint32_t mark(struct writing *writing)
{
    ir_push(writing->function->work, &writing->marks, x64_here(writing->assembler));
    return writing->marks.count - 1;
}

static void set_source(struct writing *writing, ir_source source)
{
    if (source == writing->source && writing->code->places.count > 0)
        return;
    writing->source = source;
    _Static_assert((int)IR_POSITION_BITS == WASM_POSITION_BITS, "a source is a place's two fields");
    ir_push(writing->function->work, &writing->code->places,
            wasm_place_of(mark(writing), source >> IR_POSITION_BITS, source));
}

static void add_step(struct writing *writing, unsigned kind, int32_t argument)
{
    ir_push(writing->function->work, &writing->code->steps,
            (struct x64_frame_step){kind, mark(writing), argument});
}

/* ---- The frame ---- */

static void grow_frame(struct writing *writing, int32_t bytes)
{
    if (bytes == 0)
        return;
    x64_encode(writing->assembler, bytes > 0 ? ZYDIS_MNEMONIC_SUB : ZYDIS_MNEMONIC_ADD,
               (struct x64_operand[]){X64_REG(X64_RSP, 8), X64_IMM(bytes > 0 ? bytes : -bytes)}, 2);
    add_step(writing, X64_GROW, bytes);
}

/* Returns the label of the trap for a full stack, or 0. */
static uint32_t emit_prologue(struct writing *writing)
{
    const struct x64_function *function = writing->function;
    struct x64_assembler *assembler = writing->assembler;
    uint32_t words = function->slot_count + (uint32_t)__builtin_popcount(function->saved);
    writing->frame_size = 8 * (function->slot_count + (function->has_calls && words % 2 == 0));
    bool is_large = writing->frame_size > SMALL_FRAME;
    uint32_t overflow = function->has_calls || is_large ? x64_add_label(assembler) : 0;
    set_source(writing, 0);
    if (is_large)
        X64_ENCODE(assembler, LEA, X64_REG(X64_RAX, 8),
                   X64_AT(X64_RSP, -(int64_t)writing->frame_size, 8));
    if (overflow) {
        X64_ENCODE(assembler, CMP, X64_REG(is_large ? X64_RAX : X64_RSP, 8), FIELD(stack_limit));
        x64_jump(assembler, X64_B, overflow);
    }
    X64_EACH (reg, function->saved) {
        X64_ENCODE(assembler, PUSH, X64_REG(reg, 8));
        add_step(writing, X64_PUSH, dwarf_number(reg));
    }
    grow_frame(writing, (int32_t)writing->frame_size);
    return overflow;
}

static void emit_return(struct writing *writing)
{
    add_step(writing, X64_BEGIN_EPILOGUE, 0);
    grow_frame(writing, -(int32_t)writing->frame_size);
    for (unsigned reg = X64_XMM0; reg-- > 0;) {
        if (!(writing->function->saved & X64_BIT(reg)))
            continue;
        X64_ENCODE(writing->assembler, POP, X64_REG(reg, 8));
        add_step(writing, X64_POP, dwarf_number(reg));
    }
    x64_encode(writing->assembler, ZYDIS_MNEMONIC_RET, NULL, 0);
    add_step(writing, X64_END_EPILOGUE, 0);
}

/* ---- Calls ---- */

static void emit_call(const struct writing *writing, const struct ir_node *node)
{
    struct x64_assembler *assembler = writing->assembler;
    struct x64_operand entry = X64_AT(X64_RAX, offsetof(fw_wasm_function, entry), 8);
    if (node->op == IR_CALL_REF) {
        X64_ENCODE(assembler, MOV, X64_REG(X64_R11, 8), entry);
        X64_ENCODE(assembler, CMP, X64_REG(X64_INSTANCE, 8),
                   X64_AT(X64_RAX, offsetof(fw_wasm_function, instance), 8));
        X64_ENCODE(assembler, CMOVNZ, X64_REG(X64_R11, 8), FIELD(stubs.cross));
        X64_ENCODE(assembler, CALL, X64_REG(X64_R11, 8));
    } else {
        X64_ENCODE(assembler, LEA, X64_REG(X64_RAX, 8), X64_AT(X64_INSTANCE, node->immediate, 8));
        X64_ENCODE(assembler, CALL, entry);
    }
}

static void emit_trap(struct writing *writing, struct trap trap)
{
    x64_bind(writing->assembler, trap.label);
    set_source(writing, trap.source);
    X64_ENCODE(writing->assembler, MOV, X64_REG(X64_RSI, 4), X64_IMM(trap.cause));
    X64_ENCODE(writing->assembler, CALL, FIELD(stubs.trap));
    /* To a debugger, the return address is then in the same line and the same frame. */
    x64_encode(writing->assembler, ZYDIS_MNEMONIC_INT3, NULL, 0);
}

static void emit_exit(struct writing *writing, struct exit exit)
{
    const struct x64_function *function = writing->function;
    const struct x64_block *own = &function->blocks[exit.block->id];
    struct ir_node *node = ir_at(function->graph, exit.block->end);
    struct ir_inputs inputs = ir_inputs_of(function->graph, node);
    struct x64_exit_value *values = IR_ARRAY(function->work, struct x64_exit_value, inputs.count);
    for (uint32_t i = 0; i < inputs.count; i++) {
        const struct ir_node *input = ir_at(function->graph, inputs.items[i]);
        x64_location location = own->exit_locations[i];
        if (location & X64_FIXED)
            values[i] = (struct x64_exit_value){X64_IS_CONSTANT, input->type, input->immediate};
        else if (location & X64_SLOT)
            values[i] = (struct x64_exit_value){
                X64_IN_SLOT, input->type, emit_operand_at(&writing->emitter, location, 8).number};
        else
            values[i] =
                (struct x64_exit_value){X64_IN_REGISTER, input->type, dwarf_number(location)};
    }
    x64_bind(writing->assembler, exit.label);
    X64_ENCODE(writing->assembler, CALL, FIELD(stubs.exit));
    ir_push(function->work, &writing->code->exits,
            (struct x64_exit){mark(writing), node->detail, node->state, values});
    x64_encode(writing->assembler, ZYDIS_MNEMONIC_INT3, NULL, 0);
}

/* ---- Blocks ---- */

static bool is_needed(const struct x64_function *function, const struct x64_move *move)
{
    return !move->spilled || !x64_info(function, move->spilled)->spills_at_birth;
}

static void emit_moves(struct writing *writing, uint32_t first, uint32_t count)
{
    for (uint32_t i = first; i < first + count; i++) {
        if (is_needed(writing->function, &writing->function->moves.items[i]))
            emit_move(&writing->emitter, writing->function->moves.items[i]);
    }
}

static void spill_if_born(struct writing *writing, x64_value value, uint32_t reg)
{
    const struct x64_value_info *info = x64_info(writing->function, value);
    if (info->spills_at_birth)
        emit_move(&writing->emitter, (struct x64_move){X64_SLOT | info->web, .from = reg});
}

static void emit_jump(const struct writing *writing, const struct ir_block *block,
                      enum x64_condition condition, const struct ir_block *next)
{
    struct ir_block *const *successors = block->successors.items;
    const struct ir_block *last = writing->targets[successors[condition != X64_ALWAYS]->id];
    if (condition != X64_ALWAYS) {
        const struct ir_block *first = writing->targets[successors[0]->id];
        bool swaps =
            first == next || (last != next && successors[0]->chance < successors[1]->chance);
        x64_jump(writing->assembler, condition ^ swaps, (swaps ? last : first)->id);
        last = swaps ? first : last;
    }
    if (last != next)
        x64_jump(writing->assembler, X64_ALWAYS, last->id);
}

static void emit_instruction(struct writing *writing, struct ir_block *block,
                             const struct x64_instruction *instruction, const struct ir_block *next)
{
    const struct x64_function *function = writing->function;
    const struct x64_block *own = &function->blocks[block->id];
    struct trap trap = {0, (fw_wasm_cause)instruction->immediate, instruction->source};
    switch (instruction->form) {
    case X64_TRAP:
        trap.label = x64_add_label(writing->assembler);
        if (instruction->detail == X64_ALWAYS)
            return emit_trap(writing, trap);
        x64_jump(writing->assembler, instruction->detail, trap.label);
        ir_push(function->work, &writing->traps, trap);
        return;
    case X64_JUMP:
        emit_moves(writing, own->edge_move, own->edge_move_count);
        return emit_jump(writing, block, instruction->detail, next);
    case X64_SWITCH:
        writing->emitter.cases_size += 4 * ir_at(function->graph, block->end)->cases->count;
        ir_push(function->work, &writing->switches, block);
        return X64_ENCODE(writing->assembler, JMP, X64_REG(instruction->registers[X64_A_AT], 8));
    case X64_CALL:
        return emit_call(writing, ir_at(function->graph, instruction->node));
    case X64_RETURN:
        return emit_return(writing);
    case X64_EXIT:
        ir_push(function->work, &writing->exits,
                (struct exit){x64_add_label(writing->assembler), block});
        return x64_jump(writing->assembler, X64_ALWAYS, writing->assembler->labels.count - 1);
    default:
        return emit_computation(&writing->emitter, instruction);
    }
}

static void emit_block(struct writing *writing, struct ir_block *block, const struct ir_block *next)
{
    const struct ir_graph *graph = writing->function->graph;
    const struct x64_block *own = &writing->function->blocks[block->id];
    x64_bind(writing->assembler, block->id);
    set_source(writing, own->instructions->source);
    X64_EACH (reg, own->entry ? own->entry->dirty : 0) {
        if (x64_is_phi_of(graph, own->entry->holders[reg], block))
            spill_if_born(writing, own->entry->holders[reg], reg);
    }
    uint32_t move = own->first_move;
    for (const struct x64_instruction *at = own->instructions; at < own->instructions + own->count;
         at++) {
        set_source(writing, at->source);
        emit_moves(writing, move, at->move_count);
        move += at->move_count;
        emit_instruction(writing, block, at, next);
        spill_if_born(writing, at->values[X64_OUT_AT], at->registers[X64_OUT_AT]);
    }
}

/* Successors come first, except on a back edge, whose target keeps its place. */
static void find_targets(struct writing *writing)
{
    const struct x64_function *function = writing->function;
    ir_blocks order = function->graph->order;
    writing->targets = IR_ARRAY(function->work, struct ir_block *, function->graph->blocks.count);
    for (uint32_t i = order.count; i-- > 0;) {
        struct ir_block *block = order.items[i];
        const struct x64_block *own = &function->blocks[block->id];
        bool is_empty = x64_is_bare_edge(function, block) && own->edge_move_count == 0;
        struct ir_block *to = is_empty ? block->successors.items[0] : block;
        writing->targets[block->id] = writing->targets[to->id] ?: to;
    }
}

/* Returns the blocks that do more than exit. */
static ir_blocks take_exits(struct writing *writing, ir_blocks layout)
{
    uint32_t kept = 0;
    IR_EACH (block, layout) {
        if (writing->function->blocks[block->id].instructions->form == X64_EXIT &&
            block->predecessors.count == 1)
            ir_push(writing->function->work, &writing->exits, (struct exit){block->id, block});
        else
            layout.items[kept++] = block;
    }
    layout.count = kept;
    return layout;
}

static void emit_blocks(struct writing *writing)
{
    const struct ir_graph *graph = writing->function->graph;
    ir_blocks layout = take_exits(writing, x64_lay_out(graph, writing->targets));
    bool *is_begun = IR_ARRAY(graph->work, bool, graph->blocks.count); /* by a loop's header */
    for (uint32_t i = 0; i < layout.count; i++) {
        struct ir_block *block = layout.items[i];
        if (block->loop && !is_begun[block->loop->id]) {
            is_begun[block->loop->id] = true;
            float outside = block->loop->dominator->frequency;
            if (block->frequency >= HOT_LOOP * MAX(outside, 0.1F))
                x64_align(writing->assembler, LOOP_ALIGNMENT);
        }
        emit_block(writing, block, i + 1 < layout.count ? layout.items[i + 1] : NULL);
    }
}

/* ---- The whole ---- */

static void write_cases(const struct writing *writing, uint32_t start)
{
    IR_EACH (block, writing->switches) {
        const struct ir_cases *cases = ir_at(writing->function->graph, block->end)->cases;
        for (uint32_t i = 0; i < cases->count; i++) {
            uint32_t label =
                writing->targets[block->successors.items[cases->successors[i]]->id]->id;
            uint32_t distance =
                x64_offset_of(writing->assembler, writing->assembler->labels.items[label]) - start;
            memcpy(writing->code->bytes + start + 4 * i, &distance, sizeof distance);
        }
        start += 4 * cases->count;
    }
}

static void place_mark(const struct writing *writing, uint32_t *at)
{
    *at = x64_offset_of(writing->assembler, writing->marks.items[*at]);
}

static void finish(const struct writing *writing)
{
    const struct x64_function *function = writing->function;
    struct x64_code *code = writing->code;
    code->code_size = x64_relax(writing->assembler);
    /* An instruction may read 16 bytes at the last constant. */
    uint32_t pool = ROUND_UP(code->code_size, 8);
    uint32_t cases = pool + (function->pool.count ? 8 * (function->pool.count + 1) : 0);
    code->size = cases + writing->emitter.cases_size;
    code->bytes = ir_allocate(function->work, code->size);
    x64_write(writing->assembler, code->bytes, (uint32_t[]){pool, cases});
    if (function->pool.count > 0)
        memcpy(code->bytes + pool, function->pool.items, 8 * (size_t)function->pool.count);
    write_cases(writing, cases);
    place_mark(writing, &code->body_at);
    place_mark(writing, &code->exits_at);
    for (uint32_t i = 0; i < code->places.count; i++)
        place_mark(writing, &code->places.items[i].offset);
    for (uint32_t i = 0; i < code->steps.count; i++)
        place_mark(writing, &code->steps.items[i].at);
    for (uint32_t i = 0; i < code->exits.count; i++)
        place_mark(writing, &code->exits.items[i].at);
}

void x64_emit(struct x64_function *function, struct x64_templates *templates, struct x64_code *code)
{
    struct writing writing = {{function, {function->work, .templates = templates}, 0},
                              &writing.emitter.assembler,
                              function,
                              .code = code};
    *code = (struct x64_code){0};
    for (uint32_t i = 0; i < function->graph->blocks.count; i++)
        x64_add_label(writing.assembler);
    find_targets(&writing);
    uint32_t overflow = emit_prologue(&writing);
    code->body_at = mark(&writing);
    emit_blocks(&writing);
    IR_EACH (trap, writing.traps)
        emit_trap(&writing, trap);
    if (overflow) {
        add_step(&writing, X64_FRAMELESS, 0);
        emit_trap(&writing, (struct trap){overflow, FW_WASM_TRAP_STACK_EXHAUSTED, 0});
    }
    x64_encode(writing.assembler, ZYDIS_MNEMONIC_INT3, NULL, 0);
    if (writing.exits.count > 0)
        x64_align(writing.assembler, FUNCTION_ALIGNMENT);
    code->exits_at = mark(&writing);
    IR_EACH (exit, writing.exits)
        emit_exit(&writing, exit);
    finish(&writing);
}

bool x64_is_supported(void)
{
    /* Every processor with these has lzcnt too. */
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}
