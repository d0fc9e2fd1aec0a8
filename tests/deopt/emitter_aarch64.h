/* See emitter.h. */
#ifndef DEOPT_EMITTER_AARCH64_H
#define DEOPT_EMITTER_AARCH64_H

enum {
    SP = FW_AARCH64_SP,
    FP = FW_AARCH64_FP,
    FP_INDEX = 10,
    SCRATCH = 17,
    RESULT = 0,
    VECTOR = FW_AARCH64_V0,
    REGISTER_COUNT = 32, /* of each class */
    TAKEN_BY_CALL = 1 << 16 | 1 << FW_AARCH64_LR,
    RESULT_VECTORS = 4,
    STACK_STEP = 16, /* the least by which sp moves */
    SAVE_AREA_SIZE = 176,
    RETURN_SLOT = 8 - SAVE_AREA_SIZE, /* from the CFA */
};

static const unsigned preserved[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
                                     29, 72, 73, 74, 75, 76, 77, 78, 79};
static const unsigned argument_registers[] = {0, 1, 2, 3, 4, 5, 6, 7};

static inline size_t emit_sum(struct emitter *e, unsigned to, unsigned from, int number)
{
    EXPECT(abs(number) < 4096);
    return emit(e, (number < 0 ? 0xd1000000 : 0x91000000) | abs(number) << 10 | from << 5 | to, 4);
}

static inline size_t emit_add(struct emitter *e, unsigned reg, int number)
{
    return emit_sum(e, reg, reg, number);
}

static inline void emit_move(struct emitter *e, unsigned to, unsigned from)
{
    emit_sum(e, to, from, 0);
}

static inline size_t emit_with_memory(struct emitter *e, uint32_t opcode, unsigned reg,
                                      unsigned base, int offset)
{
    if (offset < 0 || offset % 8 != 0) {
        emit_sum(e, 16, base, offset);
        base = 16;
        offset = 0;
    }
    return emit(e, opcode | (reg >= VECTOR) << 26 | offset / 8 << 10 | base << 5 | reg % 32, 4);
}

static inline size_t emit_store(struct emitter *e, unsigned reg, unsigned base, int offset)
{
    return emit_with_memory(e, 0xf9000000, reg, base, offset);
}

static inline size_t emit_load(struct emitter *e, unsigned reg, unsigned base, int offset)
{
    return emit_with_memory(e, 0xf9400000, reg, base, offset);
}

static inline void emit_set(struct emitter *e, unsigned reg, uint64_t value)
{
    for (unsigned i = 0; i < 4; i++)
        emit(e, (i ? 0xf2800000 : 0xd2800000) | i << 21 | (value >> 16 * i & 0xffff) << 5 | reg, 4);
}

static inline void emit_to_vector(struct emitter *e, unsigned vector, unsigned reg)
{
    emit(e, 0x9e670000 | reg << 5 | vector % 32, 4);
}

static inline size_t emit_call(struct emitter *e, const void *target)
{
    emit_set(e, 16, (uintptr_t)target);
    return emit(e, 0xd63f0200, 4);
}

static inline void emit_call_scratch(struct emitter *e)
{
    emit(e, 0xd63f0000 | SCRATCH << 5, 4);
}

static inline void emit_reserved_nop(struct emitter *e)
{
    emit(e, 0xd503201f, 4);
}

static inline size_t emit_jump(struct emitter *e)
{
    return emit(e, 0x5400000e, 4); /* b.al */
}

static inline size_t emit_branch_if_set(struct emitter *e, const uint32_t *word)
{
    emit_set(e, SCRATCH, (uintptr_t)word);
    emit(e, 0xb9400000 | SCRATCH << 5 | SCRATCH, 4);
    return emit(e, 0x35000000 | SCRATCH, 4);
}

static inline void land_at(struct emitter *e, size_t jump, size_t target)
{
    uint32_t word;
    memcpy(&word, e->bytes + jump - 4, 4);
    word |= (uint32_t)((target + 4 - jump) / 4 & 0x7ffff) << 5;
    memcpy(e->bytes + jump - 4, &word, 4);
}

/* x30 lies at 8, above the frame pointer if there is one, and the others from 16. */
static inline void emit_prologue(struct emitter *e)
{
    fw_frame_sign(e->frame, emit(e, 0xd503233f, 4));
    fw_frame_grow(e->frame, emit_add(e, SP, -SAVE_AREA_SIZE), SAVE_AREA_SIZE);
    fw_frame_save(e->frame, emit_store(e, FW_AARCH64_LR, SP, 8), FW_AARCH64_LR, SP, 8);
    for (int i = 0; i < (int)COUNT(preserved); i++) {
        if (e->saved >> i & 1)
            fw_frame_save(e->frame, emit_store(e, preserved[i], SP, 16 + 8 * i), preserved[i], SP,
                          16 + 8 * i);
    }
    if (e->has_pointer) {
        fw_frame_save(e->frame, emit_store(e, FP, SP, 0), FP, SP, 0);
        fw_frame_set_pointer(e->frame, emit_sum(e, FP, SP, 0), FP, 0);
    }
    fw_frame_grow(e->frame, emit_add(e, SP, -e->locals), e->locals);
    e->offset = e->has_pointer ? -e->locals : 0;
    e->arguments = e->offset + e->locals + SAVE_AREA_SIZE;
}

static inline void emit_epilogue(struct emitter *e)
{
    if (e->has_pointer) {
        fw_frame_set_sp(e->frame, emit_sum(e, SP, FP, 0), 0);
        fw_frame_restore(e->frame, emit_load(e, FP, SP, 0), FP);
    } else {
        fw_frame_grow(e->frame, emit_add(e, SP, e->locals), -e->locals);
    }
    for (int i = 0; i < (int)COUNT(preserved); i++) {
        if (e->saved >> i & 1)
            fw_frame_restore(e->frame, emit_load(e, preserved[i], SP, 16 + 8 * i), preserved[i]);
    }
    fw_frame_restore(e->frame, emit_load(e, FW_AARCH64_LR, SP, 8), FW_AARCH64_LR);
    fw_frame_grow(e->frame, emit_add(e, SP, SAVE_AREA_SIZE), -SAVE_AREA_SIZE);
    fw_frame_sign(e->frame, emit(e, 0xd50323bf, 4));
    emit(e, 0xd65f03c0, 4);
}

#endif
