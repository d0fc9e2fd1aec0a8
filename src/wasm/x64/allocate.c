/* The scan through each block's instructions. */
#include "wasm/x64/allocator.h"

/* A preserved register costs a push and a pop each time that the function runs. */
#define WORTH_SAVING 0.6F
#define CROSSES_CALLS 0.5F

enum { CLEAN_BONUS = 8, MUCH_LATER = 24 };

static uint32_t affordable(const struct allocator *allocator, float frequency)
{
    return frequency >= WORTH_SAVING ? UINT32_MAX : ~X64_PRESERVED | allocator->function->saved;
}

uint32_t allocator_choose(const struct allocator *allocator, x64_value value, uint32_t free)
{
    const struct x64_value_info *info = allocator_info(allocator, value);
    uint32_t hint = allocator_web(allocator, value)->hint;
    bool crosses = info->crossings >= CROSSES_CALLS * allocator->block->frequency;
    if (hint != X64_NONE && free & X64_BIT(hint))
        return hint;
    uint32_t preserved = free & X64_PRESERVED & affordable(allocator, allocator->block->frequency);
    if (!crosses && info->wanted != X64_NONE && free & X64_BIT(info->wanted))
        return info->wanted;
    uint32_t plain = free & ~X64_PRESERVED;
    uint32_t best = crosses && preserved ? preserved : plain ?: preserved;
    best = best & ~allocator->reserved ?: best;
    best = best & allocator->function->saved ?: best;
    return best ? (uint32_t)__builtin_ctz(best) : X64_NONE;
}

static void evict(struct allocator *allocator, uint32_t reg)
{
    x64_value value = allocator->state.holders[reg];
    if (allocator->state.dirty & X64_BIT(reg)) {
        allocator_info(allocator, value)->spills += allocator->block->frequency;
        allocator_add_move(allocator, (struct x64_move){allocator_slot_of(allocator, value), reg,
                                                        .spilled = value});
    }
    allocator_release(allocator, reg);
}

static uint32_t next_use_in(const struct allocator *allocator, uint32_t reg)
{
    return allocator_info(allocator, allocator->state.holders[reg])->next;
}

/* One of them is occupied. */
static uint32_t least_needed(const struct allocator *allocator, uint32_t among)
{
    uint32_t found = 0;
    uint32_t latest = 0;
    X64_EACH (reg, among & allocator->state.occupied) {
        uint32_t time =
            next_use_in(allocator, reg) + (allocator->state.dirty & X64_BIT(reg) ? 0 : CLEAN_BONUS);
        if (time >= latest) {
            latest = time;
            found = reg;
        }
    }
    return found;
}

static uint32_t obtain(struct allocator *allocator, x64_value value, uint32_t locked)
{
    uint32_t allowed = allocator_class(allocator, value) & ~locked;
    uint32_t reg = allocator_choose(allocator, value, allowed & ~allocator->state.occupied);
    if (reg == X64_NONE)
        evict(allocator, reg = least_needed(allocator, allowed));
    return reg;
}

static void relocate(struct allocator *allocator, uint32_t from, uint32_t to)
{
    x64_value value = allocator->state.holders[from];
    bool is_dirty = allocator->state.dirty & X64_BIT(from);
    allocator_release(allocator, from);
    allocator_assign(allocator, value, to, is_dirty);
}

/* Moves on each operand's next use. */
static void advance(struct allocator *allocator, struct ir_inputs inputs)
{
    IR_EACH (value, inputs) {
        if (!x64_is_variable(allocator->function, value))
            continue;
        allocator_info(allocator, value)->next =
            allocator->next_uses.items[--allocator->next_uses.count];
        allocator_touch(allocator, value, allocator->time);
    }
}

static void release_dead(struct allocator *allocator, struct ir_inputs inputs)
{
    IR_EACH (value, inputs) {
        const struct x64_value_info *info = allocator_info(allocator, value);
        if (info->web && info->next == X64_DEAD && info->reg != X64_NONE)
            allocator_release(allocator, info->reg);
    }
}

static void prepare_result(struct allocator *allocator, x64_value value)
{
    struct x64_value_info *info = allocator_info(allocator, value);
    allocator_claim_web(allocator, value);
    info->next = allocator->next_uses.items[--allocator->next_uses.count];
    info->births = allocator->block->frequency;
}

static void define(struct allocator *allocator, struct x64_instruction *instruction, uint32_t reg)
{
    x64_value value = instruction->values[X64_OUT_AT];
    struct x64_value_info *web = allocator_web(allocator, value);
    instruction->registers[X64_OUT_AT] = (uint8_t)reg;
    allocator_assign(allocator, value, reg, true);
    if (web->hint == X64_NONE && web != allocator_info(allocator, value))
        web->hint = (uint8_t)reg;
    if (allocator_info(allocator, value)->next == X64_DEAD)
        allocator_release(allocator, reg);
}

/* ---- Plain instructions ---- */

static uint32_t registers_of(const struct allocator *allocator, const x64_value *values,
                             size_t count)
{
    uint32_t set = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t reg = values[i] ? allocator_info(allocator, values[i])->reg : X64_NONE;
        set |= reg != X64_NONE ? X64_BIT(reg) : 0;
    }
    return set;
}

/* The result can take the place of A, so that should be the one which is not needed again. */
static void commute(const struct allocator *allocator, struct x64_instruction *instruction)
{
    x64_value *values = instruction->values;
    if (!instruction->commutes || instruction->kind > X64_B_REGISTER || !values[X64_B_AT])
        return;
    const struct x64_value_info *a = allocator_info(allocator, values[X64_A_AT]);
    const struct x64_value_info *b = allocator_info(allocator, values[X64_B_AT]);
    uint32_t hint = allocator_web(allocator, values[X64_OUT_AT])->hint;
    bool is_better =
        b->reg != X64_NONE &&
        (b->next == X64_DEAD ? a->next != X64_DEAD || a->reg == X64_NONE || b->reg == hint
                             : a->reg == X64_NONE && instruction->form == X64_O_A_B);
    if (!is_better)
        return;
    x64_value first = values[X64_A_AT];
    values[X64_A_AT] = values[X64_B_AT];
    values[X64_B_AT] = first;
    instruction->detail ^= instruction->form == X64_CHOOSE;
}

static void load_operands(struct allocator *allocator, struct x64_instruction *instruction,
                          uint32_t locked, uint32_t time)
{
    locked |= registers_of(allocator, instruction->values, X64_INPUT_COUNT);
    for (unsigned i = 0; i < X64_INPUT_COUNT; i++) {
        x64_value value = instruction->values[i];
        const struct x64_value_info *info = allocator_info(allocator, value);
        if (value && info->reg == X64_NONE) {
            x64_location slot = allocator_slot_of(allocator, value);
            uint32_t free =
                allocator_class(allocator, value) & ~allocator->state.occupied & ~locked;
            bool stays = i == X64_B_AT && instruction->kind == X64_B_ANYWHERE &&
                         (info->next - time > X64_HALVING || !(free & ~X64_PRESERVED));
            if (!stays) {
                allocator_assign(allocator, value, obtain(allocator, value, locked), false);
                allocator_add_move(allocator, (struct x64_move){info->reg, .from = slot});
                locked |= X64_BIT(info->reg);
            }
        }
        instruction->registers[i] = value ? info->reg : X64_NONE;
    }
}

static uint32_t result_register(struct allocator *allocator,
                                const struct x64_instruction *instruction)
{
    x64_value value = instruction->values[X64_OUT_AT];
    const uint8_t *registers = instruction->registers;
    if (instruction->form == X64_WIDE || instruction->form == X64_PARAMETER)
        return instruction->detail;
    bool is_lea = instruction->mnemonic == ZYDIS_MNEMONIC_ADD &&
                  (instruction->kind == X64_B_IMMEDIATE ||
                   (instruction->kind != X64_B_MEMORY && registers[X64_B_AT] != X64_NONE));
    if (is_lea || (instruction->form != X64_TIED && instruction->form != X64_CHOOSE))
        return obtain(allocator, value, 0);
    if (!(allocator->state.occupied & X64_BIT(registers[X64_A_AT])))
        return registers[X64_A_AT];
    uint32_t locked = 0;
    for (unsigned i = X64_B_AT; i < X64_INPUT_COUNT; i++)
        locked |= registers[i] != X64_NONE ? X64_BIT(registers[i]) : 0;
    return obtain(allocator, value, locked);
}

static void allocate_plain(struct allocator *allocator, struct x64_instruction *instruction,
                           uint32_t time)
{
    struct ir_inputs inputs = {instruction->values, X64_INPUT_COUNT};
    uint32_t locked = instruction->form == X64_WIDE ? X64_BIT(X64_RAX) | X64_BIT(X64_RDX) : 0;
    X64_EACH (reg, locked & allocator->state.occupied) {
        uint32_t others = locked | registers_of(allocator, instruction->values, X64_INPUT_COUNT);
        uint32_t to = obtain(allocator, allocator->state.holders[reg], others);
        allocator_add_move(allocator, (struct x64_move){to, .from = reg});
        relocate(allocator, reg, to);
    }
    advance(allocator, inputs);
    commute(allocator, instruction);
    load_operands(allocator, instruction, locked, time);
    release_dead(allocator, inputs);
    if (!instruction->values[X64_OUT_AT])
        return;
    prepare_result(allocator, instruction->values[X64_OUT_AT]);
    define(allocator, instruction, result_register(allocator, instruction));
}

/* ---- Calls and the ends ---- */

static uint32_t argument_register(const struct allocator *allocator, const struct ir_node *node,
                                  uint32_t index, unsigned used[2])
{
    struct ir_inputs inputs = ir_inputs_of(allocator->graph, (struct ir_node *)node);
    bool is_float = ir_is_float(ir_at(allocator->graph, inputs.items[index])->type);
    if (is_float)
        return X64_XMM0 + used[1]++;
    bool is_target = node->op == IR_CALL_REF && index + 1 == inputs.count;
    return is_target || node->op == IR_RETURN ? X64_RAX : x64_integer_arguments[used[0]++];
}

static void pass_arguments(struct allocator *allocator, const struct x64_instruction *instruction)
{
    struct ir_node *node = ir_at(allocator->graph, instruction->node);
    struct ir_inputs inputs = ir_inputs_of(allocator->graph, node);
    unsigned used[2] = {0};
    for (uint32_t i = 0; i < inputs.count; i++)
        allocator_add_parallel(allocator, argument_register(allocator, node, i, used),
                               allocator_location_of(allocator, inputs.items[i]));
    advance(allocator, inputs);
    release_dead(allocator, inputs);
}

/* Moves the values that are needed soonest to preserved registers, and spills the rest. */
static void save_across_call(struct allocator *allocator)
{
    uint32_t usable = X64_PRESERVED & affordable(allocator, allocator->block->frequency);
    for (uint32_t waiting;
         usable && (waiting = allocator->state.occupied & X64_INTEGERS & ~X64_PRESERVED);) {
        uint32_t from = (uint32_t)__builtin_ctz(waiting);
        X64_EACH (reg, waiting)
            from = next_use_in(allocator, reg) < next_use_in(allocator, from) ? reg : from;
        uint32_t free = usable & ~allocator->state.occupied;
        uint32_t to = free ? allocator_choose(allocator, allocator->state.holders[from], free)
                           : least_needed(allocator, usable);
        /* In a loop, a value that is pushed out would have to come back for the next iteration. */
        if (to == X64_NONE ||
            (!free && (allocator->block->loop ||
                       next_use_in(allocator, to) < next_use_in(allocator, from) + MUCH_LATER)))
            break;
        if (!free)
            evict(allocator, to);
        allocator_add_parallel(allocator, to, from);
        relocate(allocator, from, to);
        usable &= ~X64_BIT(to);
    }
    X64_EACH (reg, allocator->state.occupied & ~X64_PRESERVED)
        evict(allocator, reg);
}

static void allocate_listed(struct allocator *allocator, struct x64_instruction *instruction)
{
    if (instruction->form == X64_EXIT) {
        struct ir_inputs inputs = x64_inputs_of(allocator->function, instruction);
        x64_location *locations = IR_ARRAY(allocator->work, x64_location, inputs.count);
        for (uint32_t i = 0; i < inputs.count; i++)
            locations[i] = allocator_location_of(allocator, inputs.items[i]);
        allocator->function->blocks[allocator->block->id].exit_locations = locations;
        return advance(allocator, inputs);
    }
    pass_arguments(allocator, instruction);
    save_across_call(allocator);
    allocator_flush_parallel(allocator);
    x64_value result = instruction->values[X64_OUT_AT];
    if (!result)
        return;
    prepare_result(allocator, result);
    define(allocator, instruction,
           allocator_info(allocator, result)->is_float ? X64_XMM0 : X64_RAX);
}

/* ---- Blocks ---- */

static void note_wishes(const struct allocator *allocator, const struct x64_block *own)
{
    for (uint32_t i = own->count; i-- > 0;) {
        struct x64_instruction *instruction = &own->instructions[i];
        const x64_value *values = instruction->values;
        if (instruction->form == X64_TIED || instruction->form == X64_CHOOSE) {
            uint8_t hint = allocator_web(allocator, values[X64_OUT_AT])->hint;
            allocator_info(allocator, values[X64_A_AT])->wanted =
                hint != X64_NONE ? hint : allocator_info(allocator, values[X64_OUT_AT])->wanted;
        }
        if (instruction->form != X64_CALL && instruction->form != X64_RETURN)
            continue;
        struct ir_inputs inputs = x64_inputs_of(allocator->function, instruction);
        unsigned used[2] = {0};
        for (uint32_t j = 0; j < inputs.count; j++)
            allocator_info(allocator, inputs.items[j])->wanted = (uint8_t)argument_register(
                allocator, ir_at(allocator->graph, instruction->node), j, used);
    }
}

static struct x64_state *keep_state(const struct allocator *allocator)
{
    struct x64_state *state = ir_take(allocator->work, sizeof *state);
    *state = allocator->state;
    return state;
}

static uint32_t phi_registers(const struct allocator *allocator, const struct ir_block *loop)
{
    const struct x64_state *entry = loop ? allocator->function->blocks[loop->id].entry : NULL;
    uint32_t set = 0;
    X64_EACH (reg, entry ? entry->occupied : 0)
        set |= allocator_info(allocator, entry->holders[reg])->web != entry->holders[reg]
                   ? X64_BIT(reg)
                   : 0;
    return set;
}

static void enter_block(struct allocator *allocator, const struct ir_block *block)
{
    struct x64_block *own = &allocator->function->blocks[block->id];
    X64_EACH (reg, allocator->state.occupied)
        allocator_release(allocator, reg);
    for (uint32_t i = 0; i < own->live_count; i++) {
        allocator_web(allocator, own->live[i].value)->owner = own->live[i].value;
        allocator_touch(allocator, own->live[i].value, allocator->time);
    }
    IR_EACH (phi, block->phis) {
        if (!allocator_is_live(allocator, phi))
            continue;
        allocator_claim_web(allocator, phi);
        allocator_info(allocator, phi)->births = block->frequency;
    }
    if (block->predecessors.count > 1) {
        allocator_enter_merge(allocator, block);
        own->entry = keep_state(allocator);
    } else if (block->dominator) {
        const struct x64_state *state = allocator->function->blocks[block->dominator->id].exit;
        X64_EACH (reg, state->occupied) {
            if (allocator_is_live(allocator, state->holders[reg]))
                allocator_assign(allocator, state->holders[reg], reg, state->dirty & X64_BIT(reg));
        }
    }
    if (own->count > 1)
        allocator->reserved = phi_registers(allocator, block->loop);
}

static void allocate_block(struct allocator *allocator, const struct ir_block *block)
{
    struct x64_function *function = allocator->function;
    struct x64_block *own = &function->blocks[block->id];
    if (x64_is_bare_edge(function, block)) {
        own->exit = function->blocks[block->dominator->id].exit;
        own->end_time = function->blocks[block->dominator->id].end_time;
        return;
    }
    allocator->block = block;
    allocator->time++;
    allocator_scan(allocator, block);
    enter_block(allocator, block);
    note_wishes(allocator, own);
    own->first_move = function->moves.count;
    for (uint32_t i = 0, time = 0; i < own->count; i++) {
        struct x64_instruction *instruction = &own->instructions[i];
        uint32_t before = function->moves.count;
        allocator->time++;
        if (instruction->form >= X64_CALL)
            allocate_listed(allocator, instruction);
        else
            allocate_plain(allocator, instruction, time);
        instruction->move_count = function->moves.count - before;
        time += instruction->form == X64_CALL ? 1 + X64_CALL_DISTANCE : 1;
    }
    own->end_time = allocator->time;
    for (uint32_t i = 0; i < allocator->live_out_count; i++)
        allocator_touch(allocator, allocator->seen.items[i], allocator->time);
    if (block->successors.count > 0)
        own->exit = keep_state(allocator);
}

void x64_allocate(struct x64_function *function)
{
    struct ir_work *work = function->work;
    struct allocator allocator = {function, function->graph, .work = work};
    allocator_find_webs(&allocator);
    uint32_t count = function->values.count;
    allocator.seen.items = IR_ARRAY(work, x64_value, count);
    allocator.readers = IR_ARRAY(work, uint32_t, X64_NONE + count);
    allocator.writers = IR_ARRAY(work, uint32_t, X64_NONE + count);
    allocator_find_liveness(&allocator);
    IR_EACH (block, function->graph->order)
        allocate_block(&allocator, block);
    allocator_resolve_edges(&allocator);
    allocator_assign_slots(&allocator);
    function->is_allocated = true;
}
