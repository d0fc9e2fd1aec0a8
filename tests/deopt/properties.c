/* Random functions exit, and give what pure interpretation does: properties [COUNT [SEED]] */
#include "canaries.h"
#include "fold.h"
#include "random.h"

enum { MAX_DEPTH = 16, MAX_VALUES = 64, MAX_SLOTS = 400, NO_REGISTER = -1 };

struct place {
    enum { DEAD, CONSTANT, REGISTER, SLOT } where;
    unsigned reg;
    int offset;
    uint64_t raw; /* what its register holds: a narrow value has rubbish above it */
};

static uint64_t seed = 1;
static uint32_t guard_fails;
static fw_exit_frame frames[MAX_DEPTH];
static fw_value values[MAX_DEPTH][MAX_VALUES];
static struct place places[MAX_DEPTH][MAX_VALUES];
static bool is_free[VECTOR + REGISTER_COUNT];
static int slot_count;

static uint32_t below(uint32_t limit)
{
    return random_below(&seed, limit);
}

static uint64_t random_bits(void)
{
    uint64_t bits = (uint64_t)below(UINT32_MAX) << 32 | below(UINT32_MAX);
    return below(3) ? bits : (uint64_t)((int64_t)bits >> below(64));
}

static fw_exit_end interpret(void *context, fw_exit *exit)
{
    (void)context;
    uint64_t result = run_frames(exit->frames, exit->frame_count);
    for (unsigned i = 0; i < 2; i++)
        exit->result.integer[i] = result + i;
    for (unsigned i = 0; i < RESULT_VECTORS; i++)
        memcpy(exit->result.vector[i].bytes, &(uint64_t){~result + i}, sizeof result);
    return FW_EXIT_DONE;
}

static void free_registers(void)
{
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++) {
        is_free[reg] = reg != SP && !((unsigned)TAKEN_BY_CALL >> reg & 1);
        is_free[VECTOR + reg] = true;
    }
    for (unsigned i = 0; i < COUNT(preserved); i++)
        is_free[preserved[i]] = e->saved >> i & 1;
}

static int take_register(fw_type type)
{
    bool is_float = type == FW_TYPE_F32 || type == FW_TYPE_F64;
    bool is_vector = type != FW_TYPE_REFERENCE && is_float == (below(8) != 0);
    unsigned reg = below(REGISTER_COUNT) + (is_vector ? VECTOR : 0);
    if (!is_free[reg])
        return NO_REGISTER;
    is_free[reg] = false;
    return (int)reg;
}

static struct place take_slot(uint64_t raw)
{
    return (struct place){SLOT, e->base, slot_at(e, slot_count++), raw};
}

static struct place place_argument(fw_type type, uint64_t raw)
{
    int at = pass_argument(type == FW_TYPE_F32 || type == FW_TYPE_F64, raw);
    if (at < 0)
        return (struct place){SLOT, e->base, e->arguments + 8 * (-1 - at), raw};
    if (below(2)) {
        is_free[at] = false;
        return (struct place){REGISTER, (unsigned)at, .raw = raw};
    }
    struct place slot = take_slot(raw);
    emit_store(e, (unsigned)at, slot.reg, slot.offset);
    return slot;
}

static struct place place_local(fw_type type, uint64_t raw)
{
    unsigned choice = below(8);
    int reg = choice < 3 ? take_register(type) : NO_REGISTER;
    if (reg != NO_REGISTER)
        return (struct place){REGISTER, (unsigned)reg, .raw = raw};
    if (choice == 7 || choice == 6 || slot_count == MAX_SLOTS)
        return (struct place){choice == 7 ? DEAD : CONSTANT, .raw = choice == 7 ? 0 : raw};
    struct place slot = take_slot(raw);
    emit_set(e, SCRATCH, raw);
    emit_store(e, SCRATCH, slot.reg, slot.offset);
    return slot;
}

static void make_frames(size_t depth, uint32_t argument_count)
{
    for (size_t f = 0; f < depth; f++) {
        uint32_t count = f == 0 ? argument_count + below(MAX_VALUES + 1 - argument_count)
                                : below(MAX_VALUES + 1);
        frames[f] = (fw_exit_frame){random_bits(), (uint32_t)random_bits(), count, values[f]};
        for (uint32_t i = 0; i < count; i++) {
            fw_type type = (fw_type)below(FW_TYPE_REFERENCE + 1);
            struct place place = places[f][i] =
                (f == 0 && i < argument_count ? place_argument : place_local)(type, random_bits());
            bool is_narrow = type == FW_TYPE_I32 || type == FW_TYPE_F32;
            values[f][i] = (fw_value){.bits = is_narrow ? (uint32_t)place.raw : place.raw,
                                      .type = (uint8_t)type,
                                      .is_dead = place.where == DEAD};
        }
    }
}

static void set_register(unsigned reg, uint64_t bits)
{
    emit_set(e, reg < VECTOR ? reg : SCRATCH, bits);
    if (reg >= VECTOR)
        emit_to_vector(e, reg, SCRATCH);
}

/* Those that it has saved and has no use for get rubbish. */
static void fill_registers(size_t depth, uint32_t argument_count)
{
    for (unsigned reg = 0; reg < COUNT(is_free); reg++) {
        if (is_free[reg])
            set_register(reg, random_bits());
    }
    for (int is_scratch = 0; is_scratch < 2; is_scratch++) {
        for (size_t f = 0; f < depth; f++) {
            for (uint32_t i = f ? 0 : argument_count; i < frames[f].value_count; i++) {
                const struct place *place = &places[f][i];
                if (place->where == REGISTER && (place->reg == SCRATCH) == is_scratch)
                    set_register(place->reg, place->raw);
            }
        }
    }
}

static void describe(size_t depth)
{
    fw_states_arguments(e->states, 8 * stack_count);
    for (size_t f = 0; f < depth; f++) {
        fw_states_frame(e->states, frames[f].function, frames[f].position);
        for (uint32_t i = 0; i < frames[f].value_count; i++) {
            const struct place *place = &places[f][i];
            fw_type type = (fw_type)values[f][i].type;
            if (place->where == DEAD)
                fw_states_dead(e->states, type);
            else if (place->where == CONSTANT)
                fw_states_constant(e->states, type, place->raw);
            else if (place->where == REGISTER)
                fw_states_register(e->states, type, place->reg);
            else
                fw_states_slot(e->states, type, place->reg, place->offset);
        }
    }
}

/* It has two exits whose outer frames are the same, of which the second may be taken. */
static void *make_function(size_t depth, fw_unit **unit)
{
    uint32_t argument_count = below(MAX_VALUES + 1);
    emitter_begin(e, (uint32_t)random_bits(), 8 * MAX_SLOTS, (enum frame_style)below(3));
    forget_arguments();
    free_registers();
    slot_count = 0;
    make_frames(depth, argument_count);
    size_t guard = emit_branch_if_set(e, &guard_fails);
    emit_set(e, RESULT, 42);
    emit_return(e);
    emit_stub(e, FW_STUB_EXIT, 1);
    describe(depth - 1);
    land_here(guard);
    fill_registers(depth, argument_count);
    if (e->has_pointer && below(2))
        fw_frame_grow_dynamically(e->frame, emit_add(e, SP, -STACK_STEP));
    emit_stub(e, FW_STUB_EXIT, 2);
    describe(depth);
    return publish(unit);
}

int main(int count, char **arguments)
{
    unsigned long rounds = count > 1 ? strtoul(arguments[1], NULL, 10) : 3000;
    seed = count > 2 ? strtoull(arguments[2], NULL, 10) : seed;
    start_runtime((fw_deopt_options){.resume = interpret});
    const void *caller = make_caller();
    for (unsigned long round = 0; round < rounds; round++) {
        size_t depth = 1 + round % MAX_DEPTH;
        fw_unit *unit;
        const void *function = make_function(depth, &unit);
        uint64_t expected = run_frames(frames, depth);
        guard_fails = 0;
        call_among_canaries(caller, function);
        EXPECT(found.integers[0] == 42);
        guard_fails = 1;
        call_among_canaries(caller, function);
        EXPECT(found.integers[0] == expected && found.integers[1] == expected + 1);
        for (unsigned i = 0; i < RESULT_VECTORS; i++)
            EXPECT(found.vectors[i] == ~expected + i);
        EXPECT(fw_unit_exit_count(unit, 0) == 0 && fw_unit_exit_count(unit, 1) == 1);
        MUST(fw_unit_invalidate(unit, &error));
        fw_deopt_safepoint(self);
        EXPECT(released_count() == round + 1);
    }
    EXPECT(fw_deopt_exit_count(deopt, 2) == rounds && fw_deopt_exit_count(deopt, 1) == 0);
    stop_runtime();
    return 0;
}
