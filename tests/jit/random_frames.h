/* Generates functions whose frames use every word of the frame builder, in random mixtures. */
#ifndef RANDOM_FRAMES_H
#define RANDOM_FRAMES_H

#include "assembler.h"
#include "random.h"

/* Each function calls the one before it, and the first of a chain calls `leaf`. */
typedef void random_function(void (*leaf)(void), long path);

enum path { PATH_RETURNS_EARLY = 1, PATH_IS_SLOW = 2, PATH_LEAVES_FOR_TRACE = 4, PATH_COUNT = 8 };
enum { CHAIN_LENGTH = 5 };

struct shape {
    unsigned order[PRESERVED_COUNT]; /* those that are pushed, those that are stored, the rest */
    unsigned pushed, stored;
    unsigned base;           /* the first that is pushed, as the frame pointer, or else sp */
    ptrdiff_t base_depth;    /* CFA - frame pointer */
    ptrdiff_t locals, depth; /* CFA - sp after the prologue */
    bool is_dynamic, ends_with_jump;
};

static inline struct shape random_shape(uint64_t *state)
{
    struct shape shape;
    memcpy(shape.order, preserved, sizeof shape.order);
    for (unsigned i = 1; i < PRESERVED_COUNT; i++) {
        unsigned other = random_below(state, i + 1);
        shape.order[i] = shape.order[other];
        shape.order[other] = preserved[i];
    }
    shape.pushed = random_below(state, PRESERVED_COUNT + 1);
    shape.stored = random_below(state, PRESERVED_COUNT + 1 - shape.pushed);
    shape.base = shape.pushed > 0 && random_below(state, 2) ? shape.order[0] : (unsigned)RSP;
    shape.base_depth = 16 + 8 * (ptrdiff_t)random_below(state, 3);
    shape.locals = 16 * (ptrdiff_t)(3 + random_below(state, random_below(state, 8) ? 8 : 5000)) +
                   (shape.pushed % 2 ? 0 : 8);
    shape.depth = 8 + 8 * (ptrdiff_t)shape.pushed + shape.locals;
    shape.is_dynamic = shape.base != RSP && random_below(state, 2);
    shape.ends_with_jump = random_below(state, 4) == 0;
    return shape;
}

static inline ptrdiff_t slot_of(const struct shape *shape, unsigned index)
{
    return 8 * (ptrdiff_t)index + (shape->base == RSP ? 0 : shape->base_depth - shape->depth);
}

static inline void emit_prologue(struct assembler *a, const struct shape *shape)
{
    for (unsigned i = 0; i < shape->pushed; i++) {
        emit_push(a, shape->order[i]);
        if (shape->order[i] == shape->base)
            fw_frame_set_pointer(a->frame, emit_lea(a, shape->base, RSP, 16 - shape->base_depth),
                                 shape->base, 16 - shape->base_depth);
        else
            emit_set(a, shape->order[i], 0xbad0 + i);
    }
    emit_grow(a, shape->locals);
    if (shape->is_dynamic)
        fw_frame_grow_dynamically(a->frame, emit(a, "\x48\x83\xe4\xc0")); /* and rsp, -64 */
    for (unsigned i = 0; i < shape->stored; i++) {
        unsigned reg = shape->order[shape->pushed + i];
        fw_frame_save(a->frame, emit_store(a, reg, shape->base, slot_of(shape, i)), reg,
                      shape->base, slot_of(shape, i));
        emit_set(a, reg, 0xdead0 + i);
    }
}

/* Each slot is overwritten as soon as it is free, so a table that still names it is found out. */
static inline void emit_epilogue(struct assembler *a, const struct shape *shape, uintptr_t nothing)
{
    fw_frame_begin_epilogue(a->frame);
    for (unsigned i = 0; i < shape->stored; i++) {
        unsigned reg = shape->order[shape->pushed + i];
        fw_frame_restore(a->frame, emit_load(a, reg, shape->base, slot_of(shape, i)), reg);
        emit_store(a, RSP, shape->base, slot_of(shape, i));
    }
    ptrdiff_t offset = shape->base_depth - shape->depth + shape->locals;
    if (shape->is_dynamic)
        fw_frame_set_sp(a->frame, emit_lea(a, RSP, shape->base, offset), offset);
    else
        emit_grow(a, -shape->locals);
    for (unsigned i = shape->pushed; i-- > 0;) {
        emit_pop(a, shape->order[i]);
        emit_store(a, RSP, RSP, -8);
    }
    if (shape->ends_with_jump)
        emit_set(a, RAX, nothing);
    fw_frame_end_epilogue(a->frame, shape->ends_with_jump ? emit(a, "\xff\xe0") : emit_return(a));
}

/* With spilled values around it, one of them in a register that may have been saved already. */
static inline void emit_next_call(struct assembler *a, const struct shape *shape, uintptr_t callee)
{
    unsigned spilled = shape->pushed > 0 ? shape->order[shape->pushed / 2] : (unsigned)RDX;
    emit_push(a, RCX);
    emit_push(a, spilled);
    callee ? emit_call(a, callee) : emit_call_argument(a);
    emit_pop(a, spilled);
    emit_pop(a, RCX);
}

static inline size_t emit_jump_unless(struct assembler *a, enum path path)
{
    emit(a, "\x40\xf6\xc6"); /* test sil, path */
    emit_number(a, (uint64_t)path, 1);
    return emit_jump(a, "\x0f\x84");
}

struct generator {
    fw_jit *jit;
    enum placement placement;
    uint64_t state;
    unsigned count;
    uintptr_t last, nothing;
    struct assembler function, trace;
};

static inline void generator_init(struct generator *generator, enum placement placement)
{
    memset(generator, 0, sizeof *generator);
    generator->placement = placement;
    MUST(fw_jit_create(NULL, &generator->jit, &error));
    assembler_begin(&generator->function);
    emit_return(&generator->function);
    generator->nothing =
        (uintptr_t)publish_code(generator->jit, &generator->function, "nothing", placement, NULL);
}

/* It has no prologue, and ends the frame of the function whose next instruction jumps to it. */
static inline uintptr_t generate_trace(struct generator *generator, const struct shape *shape,
                                       uintptr_t callee)
{
    struct assembler *a = &generator->trace;
    assembler_begin(a);
    fw_frame_enter(a->frame, 0, generator->function.frame, generator->function.size);
    emit_next_call(a, shape, callee);
    emit_epilogue(a, shape, generator->nothing);
    return (uintptr_t)publish_code(generator->jit, a, "trace", generator->placement, NULL);
}

static inline random_function *generate_function(struct generator *generator)
{
    struct assembler *a = &generator->function;
    struct shape shape = random_shape(&generator->state);
    uintptr_t callee = generator->count++ % CHAIN_LENGTH ? generator->last : 0;
    assembler_begin(a);
    emit_prologue(a, &shape);
    size_t skip = emit_jump_unless(a, PATH_RETURNS_EARLY);
    emit_epilogue(a, &shape, generator->nothing);
    set_target(a, skip, a->size);

    emit_push(a, RDX);
    size_t from = emit_jump_unless(a, PATH_IS_SLOW);
    size_t to_slow_path = emit_jump(a, "\xe9");
    set_target(a, from, to_slow_path);
    emit_pop(a, RDX);

    skip = emit_jump_unless(a, PATH_LEAVES_FOR_TRACE);
    emit_set(a, RAX, generate_trace(generator, &shape, callee));
    set_target(a, skip, emit(a, "\xff\xe0"));
    emit_next_call(a, &shape, callee);
    emit_epilogue(a, &shape, generator->nothing);

    set_target(a, to_slow_path, a->size);
    fw_frame_enter(a->frame, a->size, a->frame, from);
    emit_grow(a, 24);
    emit_call(a, generator->nothing);
    emit_grow(a, -24);
    set_target(a, emit_jump(a, "\xe9"), to_slow_path);
    generator->last =
        (uintptr_t)publish_code(generator->jit, a, "random", generator->placement, NULL);
    return (random_function *)generator->last;
}

#endif
