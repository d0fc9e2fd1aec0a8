/* Which values are in which registers where paths meet. */
#include "wasm/x64/allocator.h"

#define MOST 0.5F  /* of the flow into a merge */
#define OFTEN 0.4F /* calls for each iteration of a loop */
#define SOME_DIRT 0.3F

enum { SOON = X64_HALVING, IN_LOOP = 10 * X64_HALVING, SPARE = 2 };

static const struct ir_block *main_predecessor(const struct ir_block *block)
{
    const struct ir_block *found = NULL;
    IR_EACH (from, block->predecessors) {
        if (from->order < block->order && (!found || from->frequency > found->frequency))
            found = from;
    }
    return found;
}

/* What a value is called at the end of a predecessor. */
static x64_value coming_from(const struct allocator *allocator, x64_value value,
                             const struct ir_block *from)
{
    const struct x64_function *function = allocator->function;
    return x64_is_phi_of(allocator->graph, value, allocator->block)
               ? x64_phi_input(function, value, function->blocks[from->id].path)
               : value;
}

/* How much of the flow into the block has the value in a register, and how much lacks it in its
 * slot. */
struct shares {
    float held, dirty;
};

static struct shares shares_of(const struct allocator *allocator, x64_value value, uint32_t likely)
{
    const struct ir_block *block = allocator->block;
    struct shares shares = {0};
    float total = 0;
    IR_EACH (from, block->predecessors) {
        if (from->order >= block->order)
            continue;
        const struct x64_state *state = allocator->function->blocks[from->id].exit;
        x64_value source = coming_from(allocator, value, from);
        bool is_there = state->holders[likely] == source && state->occupied & X64_BIT(likely);
        uint32_t reg = is_there ? likely : x64_register_in(state, source);
        bool is_in_slot =
            allocator_info(allocator, source)->web == allocator_info(allocator, value)->web &&
            (reg == X64_NONE || !(state->dirty & X64_BIT(reg)));
        total += from->frequency;
        shares.held += reg != X64_NONE || !is_in_slot ? from->frequency : 0;
        shares.dirty += is_in_slot ? 0 : from->frequency;
    }
    ir_spend(allocator->work, block->predecessors.count);
    return (struct shares){shares.held / total, shares.dirty / total};
}

static void give(struct allocator *allocator, x64_value value, uint32_t reg, bool is_dirty)
{
    if (reg == X64_NONE)
        return;
    allocator_assign(allocator, value, reg, is_dirty);
    if (x64_is_phi_of(allocator->graph, value, allocator->block))
        allocator_web(allocator, value)->hint = (uint8_t)reg;
}

static uint32_t free_for(const struct allocator *allocator, x64_value value)
{
    return allocator_class(allocator, value) & ~allocator->state.occupied;
}

static void enter_join(struct allocator *allocator, const struct ir_block *from)
{
    const struct x64_state *state = allocator->function->blocks[from->id].exit;
    X64_EACH (reg, state->occupied) {
        x64_value value = state->holders[reg];
        if (!allocator_is_live(allocator, value))
            continue;
        struct shares shares = shares_of(allocator, value, reg);
        if (shares.held > MOST || allocator_info(allocator, value)->next < SOON)
            give(allocator, value, reg, shares.dirty > SOME_DIRT);
    }
    /* First the phis that can stay where they are. */
    for (unsigned round = 0; round < 2; round++) {
        IR_EACH (phi, allocator->block->phis) {
            if (!allocator_is_live(allocator, phi) ||
                allocator_info(allocator, phi)->reg != X64_NONE)
                continue;
            uint32_t free = free_for(allocator, phi);
            uint32_t reg = round == 0 ? x64_register_in(state, coming_from(allocator, phi, from))
                                      : allocator_choose(allocator, phi, free);
            if (reg == X64_NONE || !(free & X64_BIT(reg)))
                continue;
            struct shares shares = shares_of(allocator, phi, reg);
            if (shares.held > MOST || allocator_info(allocator, phi)->next < SOON)
                give(allocator, phi, reg, shares.dirty > SOME_DIRT);
        }
    }
}

/* ---- Loops ---- */

struct choice {
    x64_value values[X64_REGISTER_COUNT];
    uint32_t ranks[X64_REGISTER_COUNT];
    uint32_t count, limit;
};

/* Keeps those of the lowest ranks. */
static void offer(struct choice *choice, x64_value value, uint32_t rank)
{
    uint32_t at = choice->count;
    for (; at > 0 && choice->ranks[at - 1] > rank; at--) {
        choice->values[at] = choice->values[at - 1];
        choice->ranks[at] = choice->ranks[at - 1];
    }
    choice->values[at] = value;
    choice->ranks[at] = rank;
    choice->count = MIN(choice->count + 1, choice->limit);
}

/* Gives the chosen values registers among `allowed`, where possible those that they have. */
static void seat(struct allocator *allocator, const struct choice *choice,
                 const struct ir_block *from, uint32_t allowed)
{
    const struct x64_state *state = allocator->function->blocks[from->id].exit;
    for (unsigned round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < choice->count; i++) {
            x64_value value = choice->values[i];
            uint32_t free = free_for(allocator, value) & allowed;
            uint32_t reg = round == 0 ? x64_register_in(state, coming_from(allocator, value, from))
                                      : allocator_choose(allocator, value, free);
            if (allocator_info(allocator, value)->reg == X64_NONE && reg != X64_NONE &&
                free & X64_BIT(reg))
                give(allocator, value, reg,
                     x64_is_phi_of(allocator->graph, value, allocator->block) ||
                         shares_of(allocator, value, reg).dirty > SOME_DIRT);
        }
    }
}

static void choose_survivors(const struct allocator *allocator, struct choice *choice)
{
    IR_EACH (value, allocator->seen) {
        const struct x64_value_info *info = allocator_info(allocator, value);
        bool is_phi = x64_is_phi_of(allocator->graph, value, allocator->block);
        /* A phi saves a store as well as a load. It may hand over to the next value of its web. */
        if (info->next < IN_LOOP + X64_CALL_DISTANCE * 2 && !info->is_float &&
            (is_phi || info->crossings >= OFTEN * allocator->block->frequency))
            offer(choice, value, info->next + (is_phi ? 0 : X64_CALL_DISTANCE));
    }
}

static void enter_loop(struct allocator *allocator, const struct ir_block *from, bool is_float)
{
    const struct ir_block *block = allocator->block;
    const struct x64_block *own = &allocator->function->blocks[block->id];
    const struct x64_state *state = allocator->function->blocks[from->id].exit;
    uint32_t class = is_float ? X64_FLOATS : X64_INTEGERS;
    uint32_t size = (uint32_t)__builtin_popcount(class);
    bool calls = own->calls >= OFTEN * block->frequency;
    bool is_roomy = own->pressure[is_float] <= size;
    struct choice choice = {.limit = (uint32_t)__builtin_popcount(X64_PRESERVED)};
    if (calls && !is_float) {
        choose_survivors(allocator, &choice);
        seat(allocator, &choice, from, X64_PRESERVED);
    }
    choice.limit = size - (uint32_t)__builtin_popcount(allocator->state.occupied & class) -
                   (is_roomy ? 0 : SPARE);
    choice.count = 0;
    IR_EACH (value, allocator->seen) {
        const struct x64_value_info *info = allocator_info(allocator, value);
        if (info->next == X64_DEAD || info->is_float != is_float || info->reg != X64_NONE)
            continue;
        bool is_phi = x64_is_phi_of(allocator->graph, value, block);
        bool can_stay = is_roomy && !calls && (is_phi || x64_register_in(state, value) != X64_NONE);
        if (can_stay || info->next < (calls ? X64_CALL_DISTANCE : IN_LOOP))
            offer(&choice, value, info->next + (is_phi ? 0 : X64_HALVING));
    }
    seat(allocator, &choice, from, class);
}

void allocator_enter_merge(struct allocator *allocator, const struct ir_block *block)
{
    const struct ir_block *from = main_predecessor(block);
    if (block->loop != block)
        return enter_join(allocator, from);
    allocator->reserved = 0;
    enter_loop(allocator, from, false);
    enter_loop(allocator, from, true);
}
