/* Moves that happen at once: on an edge into a merge, and before a call. */
#include "wasm/x64/allocator.h"

x64_location allocator_location_of(const struct allocator *allocator, x64_value value)
{
    if (!x64_is_variable(allocator->function, value))
        return value == IR_THE_INSTANCE ? X64_INSTANCE : X64_FIXED | value;
    uint32_t reg = allocator_info(allocator, value)->reg;
    return reg != X64_NONE ? reg : allocator_slot_of(allocator, value);
}

void allocator_add_parallel(struct allocator *allocator, x64_location to, x64_location from)
{
    if (to != from)
        ir_push(allocator->work, &allocator->parallel, (struct x64_move){to, .from = from});
}

/* Constants all have the last index, which nothing writes. */
static uint32_t index_of(x64_location location)
{
    return location & X64_FIXED  ? X64_NONE
           : location & X64_SLOT ? X64_NONE + (location ^ X64_SLOT)
                                 : location;
}

/* Takes the move that writes a location, if one is still to be made. */
static const struct x64_move *take_writer(const struct allocator *allocator, x64_location location)
{
    uint32_t number = allocator->writers[index_of(location)];
    allocator->writers[index_of(location)] = 0;
    return number ? &allocator->parallel.items[number - 1] : NULL;
}

static bool is_among_integers(const struct allocator *allocator, const struct x64_move *first)
{
    for (const struct x64_move *move = first; move->from < X64_XMM0;
         move = &allocator->parallel.items[allocator->writers[move->from] - 1]) {
        if (move->from == first->to)
            return true;
    }
    return false;
}

static void make_cycle(const struct allocator *allocator, const struct x64_move *first)
{
    bool exchanges = is_among_integers(allocator, first);
    if (!exchanges)
        allocator_add_move(allocator, (struct x64_move){X64_CYCLE_SCRATCH, .from = first->to});
    for (const struct x64_move *move = take_writer(allocator, first->to); move;
         move = take_writer(allocator, move->from)) {
        allocator->readers[index_of(move->from)]--;
        if (move->from != first->to)
            allocator_add_move(allocator,
                               (struct x64_move){move->to, move->from, .is_exchange = exchanges});
        else if (!exchanges)
            allocator_add_move(allocator, (struct x64_move){move->to, .from = X64_CYCLE_SCRATCH});
    }
}

void allocator_flush_parallel(struct allocator *allocator)
{
    const struct x64_move *moves = allocator->parallel.items;
    uint32_t count = allocator->parallel.count;
    for (uint32_t i = 0; i < count; i++) {
        allocator->readers[index_of(moves[i].from)]++;
        allocator->writers[index_of(moves[i].to)] = i + 1;
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct x64_move *move;
        for (x64_location to = moves[i].to;
             allocator->readers[index_of(to)] == 0 && (move = take_writer(allocator, to));
             to = move->from) {
            allocator_add_move(allocator, *move);
            allocator->readers[index_of(move->from)]--;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        if (allocator->writers[index_of(moves[i].to)])
            make_cycle(allocator, &moves[i]);
    }
    allocator->parallel.count = 0;
}

/* ---- Edges ---- */

/* An edge into a merge. The first visit only counts the spills that it would need. */
struct edge {
    const struct ir_block *from;
    const struct x64_state *state;
    bool makes_moves;
};

static x64_location location_on(const struct allocator *allocator, x64_value value, uint32_t reg)
{
    if (!x64_is_variable(allocator->function, value))
        return allocator_location_of(allocator, value);
    return reg != X64_NONE ? reg : allocator_slot_of(allocator, value);
}

/* Makes sure that `value`'s slot has `source`, which is in `reg` if in any. */
static void fill_slot(struct allocator *allocator, const struct edge *edge, x64_value value,
                      x64_value source, uint32_t reg)
{
    struct x64_value_info *info = allocator_info(allocator, source);
    if (info->web == allocator_info(allocator, value)->web) {
        if (reg == X64_NONE || !(edge->state->dirty & X64_BIT(reg)) || info->spills_at_birth)
            return;
        info->spills += edge->from->frequency;
    }
    x64_location slot = allocator_slot_of(allocator, value);
    if (edge->makes_moves)
        allocator_add_parallel(allocator, slot, location_on(allocator, source, reg));
}

/* Marks as seen the values that the merge expects in their slots. */
static void mark_slot_users(struct allocator *allocator, const struct ir_block *merge)
{
    const struct x64_block *own = &allocator->function->blocks[merge->id];
    allocator->scan++;
    for (uint32_t i = 0; i < own->live_count; i++)
        allocator_info(allocator, own->live[i].value)->scan = allocator->scan;
    IR_EACH (phi, merge->phis) {
        if (allocator_info(allocator, phi)->births > 0)
            allocator_info(allocator, phi)->scan = allocator->scan;
    }
    X64_EACH (reg, own->entry->dirty)
        allocator_info(allocator, own->entry->holders[reg])->scan = 0;
}

static void list_moves(struct allocator *allocator, const struct edge *edge,
                       const struct ir_block *merge)
{
    const struct x64_function *function = allocator->function;
    const struct x64_block *own = &function->blocks[edge->from->id];
    const struct x64_state *entry = function->blocks[merge->id].entry;
    const struct x64_state *state = edge->state;
    bool has_phis = merge->phis.count > 0;
    X64_EACH (reg, state->dirty) {
        x64_value value = state->holders[reg];
        if (x64_info(function, value)->scan == allocator->scan &&
            !(has_phis && x64_is_phi_of(allocator->graph, value, merge)))
            fill_slot(allocator, edge, value, value, reg);
    }
    IR_EACH (phi, merge->phis) {
        if (x64_info(function, phi)->scan != allocator->scan)
            continue;
        x64_value source = x64_phi_input(function, phi, own->path);
        allocator_touch(allocator, phi, own->end_time);
        fill_slot(allocator, edge, phi, source, x64_register_in(state, source));
    }
    X64_EACH (reg, edge->makes_moves ? entry->occupied : 0) {
        x64_value value = entry->holders[reg];
        if (has_phis && x64_is_phi_of(allocator->graph, value, merge))
            value = x64_phi_input(function, value, own->path);
        if (state->holders[reg] != value || !(state->occupied & X64_BIT(reg)))
            allocator_add_parallel(allocator, reg,
                                   location_on(allocator, value, x64_register_in(state, value)));
    }
}

static void visit_edges(struct allocator *allocator, bool makes_moves)
{
    struct x64_function *function = allocator->function;
    IR_EACH (merge, allocator->graph->order) {
        if (merge->predecessors.count < 2)
            continue;
        mark_slot_users(allocator, merge);
        IR_EACH (from, merge->predecessors) {
            struct x64_block *own = &function->blocks[from->id];
            list_moves(allocator, &(struct edge){from, own->exit, makes_moves}, merge);
            own->edge_move = function->moves.count;
            allocator_flush_parallel(allocator);
            own->edge_move_count = function->moves.count - own->edge_move;
        }
    }
}

void allocator_resolve_edges(struct allocator *allocator)
{
    const struct x64_function *function = allocator->function;
    visit_edges(allocator, false);
    for (x64_value value = 0; value < function->values.count; value++) {
        struct x64_value_info *info = x64_info(function, value);
        info->spills_at_birth = info->spills > 0 && info->spills >= 0.99F * info->births;
    }
    visit_edges(allocator, true);
}
