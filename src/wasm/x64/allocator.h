/* What the parts of register allocation share.
 *
 * It is a linear scan with second chances: blocks are visited once, in order, and a value that has
 * lost its register gets another at its next use, which splits its range. The one to lose is the
 * one whose next use is least soon and least likely. A merge takes its registers from its most
 * frequent path, so the moves and spills that make the paths agree fall on the rarer ones. */
#ifndef WASM_X64_ALLOCATOR_H
#define WASM_X64_ALLOCATOR_H

#include "wasm/x64/lir.h"

/* Distances. Half the chance of a use counts as this many instructions. */
enum { X64_HALVING = 16, X64_CALL_DISTANCE = 2 * X64_HALVING };

struct allocator {
    struct x64_function *function;
    const struct ir_graph *graph;
    struct ir_work *work;

    /* From the last scan of a block. */
    uint32_t scan;
    IR_VECTOR(x64_value) seen; /* those that are live at its end come first */
    uint32_t live_out_count;
    IR_VECTOR(uint32_t) next_uses; /* after each result and operand, the last first */

    const struct ir_block *block;
    struct x64_state state;
    uint32_t time;     /* counts instructions through the whole function */
    uint32_t reserved; /* the registers of the current loop's phis */

    x64_moves parallel;
    uint32_t *readers, *writers; /* by location, while those are put in order */
};

static ALWAYS_INLINE struct x64_value_info *allocator_info(const struct allocator *allocator,
                                                           x64_value value)
{
    return x64_info(allocator->function, value);
}

static ALWAYS_INLINE struct x64_value_info *allocator_web(const struct allocator *allocator,
                                                          x64_value value)
{
    return allocator_info(allocator, allocator_info(allocator, value)->web);
}

static ALWAYS_INLINE bool allocator_is_live(const struct allocator *allocator, x64_value value)
{
    const struct x64_value_info *info = allocator_info(allocator, value);
    return info->scan == allocator->scan && info->next != X64_DEAD;
}

static inline uint32_t allocator_class(const struct allocator *allocator, x64_value value)
{
    return allocator_info(allocator, value)->is_float ? X64_FLOATS : X64_INTEGERS;
}

static ALWAYS_INLINE void allocator_assign(struct allocator *allocator, x64_value value,
                                           uint32_t reg, bool is_dirty)
{
    allocator->state.holders[reg] = value;
    allocator->state.occupied |= X64_BIT(reg);
    allocator->state.dirty |= is_dirty ? X64_BIT(reg) : 0;
    allocator->function->saved |= X64_BIT(reg) & X64_PRESERVED;
    allocator_info(allocator, value)->reg = (uint8_t)reg;
}

static ALWAYS_INLINE void allocator_release(struct allocator *allocator, uint32_t reg)
{
    allocator_info(allocator, allocator->state.holders[reg])->reg = X64_NONE;
    allocator->state.occupied &= ~X64_BIT(reg);
    allocator->state.dirty &= ~X64_BIT(reg);
}

/* ---- liveness.c ---- */

void allocator_find_liveness(struct allocator *allocator);

/* Gives each value that is live at the block's start the distance to its first use, and notes the
 * next uses after that. */
void allocator_scan(struct allocator *allocator, const struct ir_block *block);

/* ---- slots.c ---- */

void allocator_find_webs(const struct allocator *allocator);

/* At a definition: takes the value out of its web if another of that is live. */
void allocator_claim_web(const struct allocator *allocator, x64_value value);

static ALWAYS_INLINE void allocator_touch(const struct allocator *allocator, x64_value value,
                                          uint32_t time)
{
    struct x64_value_info *web = allocator_web(allocator, value);
    web->first_time = MIN(web->first_time, time);
    web->last_time = MAX(web->last_time, time);
}

x64_location allocator_slot_of(const struct allocator *allocator, x64_value value);
void allocator_assign_slots(const struct allocator *allocator);

/* ---- merges.c ---- */

/* Sets the state at the start of a block with several predecessors. */
void allocator_enter_merge(struct allocator *allocator, const struct ir_block *block);

static inline void allocator_add_move(const struct allocator *allocator, struct x64_move move)
{
    ir_push(allocator->work, &allocator->function->moves, move);
}

/* ---- moves.c ---- */

x64_location allocator_location_of(const struct allocator *allocator, x64_value value);
void allocator_add_parallel(struct allocator *allocator, x64_location to, x64_location from);

/* Appends the parallel moves to the function's, in an order that loses no value. */
void allocator_flush_parallel(struct allocator *allocator);

/* After all blocks: decides where values are spilled, and adds the moves on the edges. */
void allocator_resolve_edges(struct allocator *allocator);

/* ---- allocate.c ---- */

/* A register among `free` that suits the value, or X64_NONE. */
uint32_t allocator_choose(const struct allocator *allocator, x64_value value, uint32_t free);

#endif
