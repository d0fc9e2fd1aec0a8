/* See emitter.h. */
#ifndef DEOPT_EMITTER_X86_64_H
#define DEOPT_EMITTER_X86_64_H

enum {
    SP = FW_X86_64_RSP,
    FP = FW_X86_64_RBP,
    FP_INDEX = 1,
    SCRATCH = FW_X86_64_R11,
    RESULT = FW_X86_64_RAX,
    VECTOR = FW_X86_64_XMM0,
    REGISTER_COUNT = 16, /* of each class */
    TAKEN_BY_CALL = 0,
    RESULT_VECTORS = 2,
    RETURN_SLOT = -8, /* from the CFA */
    STACK_STEP = 8,   /* the least by which sp moves */
};

static const unsigned preserved[] = {3, 6, 12, 13, 14, 15};
static const unsigned argument_registers[] = {5, 4, 1, 2, 8, 9};

static inline unsigned hardware_number(unsigned reg)
{
    static const uint8_t low[] = {0, 2, 1, 3, 6, 7, 5, 4};
    return reg >= VECTOR ? reg - VECTOR : reg < sizeof low ? low[reg] : reg;
}

static inline size_t emit_with_memory(struct emitter *e, unsigned opcode, unsigned reg,
                                      unsigned base, int offset)
{
    unsigned number = hardware_number(reg);
    if (reg >= VECTOR)
        emit(e, 0xf2, 1);
    emit(e, 0x48 | (number >> 3) << 2 | base >> 3, 1);
    emit(e, opcode, opcode > 0xff ? 2 : 1);
    emit(e, 0x84 | number % 8 << 3, 1);
    emit(e, 0x20 | hardware_number(base) % 8, 1);
    return emit(e, (uint64_t)offset, 4);
}

static inline size_t emit_store(struct emitter *e, unsigned reg, unsigned base, int offset)
{
    return emit_with_memory(e, reg >= VECTOR ? 0x110f : 0x89, reg, base, offset);
}

static inline size_t emit_load(struct emitter *e, unsigned reg, unsigned base, int offset)
{
    return emit_with_memory(e, reg >= VECTOR ? 0x100f : 0x8b, reg, base, offset);
}

static inline size_t emit_add(struct emitter *e, unsigned reg, int number)
{
    return emit_with_memory(e, 0x8d, reg, reg, number);
}

static inline void emit_move(struct emitter *e, unsigned to, unsigned from)
{
    emit_with_memory(e, 0x8d, to, from, 0);
}

static inline size_t emit_with_register(struct emitter *e, unsigned opcode, unsigned reg)
{
    return emit(e, 0x48 | reg >> 3 | (opcode + hardware_number(reg) % 8) << 8, 2);
}

static inline void emit_set(struct emitter *e, unsigned reg, uint64_t value)
{
    emit_with_register(e, 0xb8, reg);
    emit(e, value, 8);
}

static inline void emit_to_vector(struct emitter *e, unsigned vector, unsigned reg)
{
    unsigned number = hardware_number(vector);
    emit(e, 0x6e0f4866 | ((number >> 3) << 2 | reg >> 3) << 8, 4);
    emit(e, 0xc0 | number % 8 << 3 | hardware_number(reg) % 8, 1);
}

static inline size_t emit_call(struct emitter *e, const void *target)
{
    emit(e, 0x08eb, 2); /* jmp over the address */
    emit(e, (uintptr_t)target, 8);
    return emit(e, 0xfffffff215ff, 6);
}

static inline void emit_call_scratch(struct emitter *e)
{
    emit(e, 0xd3ff41, 3);
}

static inline void emit_reserved_nop(struct emitter *e)
{
    emit(e, 0x0000441f0f, 5);
}

static inline size_t emit_jump(struct emitter *e)
{
    return emit(e, 0xe9, 5);
}

static inline size_t emit_branch_if_set(struct emitter *e, const uint32_t *word)
{
    emit_set(e, SCRATCH, (uintptr_t)word);
    emit(e, 0x003b8341, 4); /* cmp dword [r11], 0 */
    return emit(e, 0x850f, 6);
}

static inline void land_at(struct emitter *e, size_t jump, size_t target)
{
    uint32_t distance = (uint32_t)(target - jump);
    memcpy(e->bytes + jump - sizeof distance, &distance, sizeof distance);
}

static inline void emit_prologue(struct emitter *e)
{
    int pushed = 8;
    if (e->has_pointer) {
        fw_frame_push(e->frame, emit_with_register(e, 0x50, FP), FP);
        fw_frame_set_pointer(e->frame, emit(e, 0xe58948, 3), FP, 0);
        pushed += 8;
    }
    for (unsigned i = 0; i < COUNT(preserved); i++) {
        if (e->saved >> i & 1) {
            fw_frame_push(e->frame, emit_with_register(e, 0x50, preserved[i]), preserved[i]);
            pushed += 8;
        }
    }
    e->locals += pushed % 16;
    fw_frame_grow(e->frame, emit_add(e, SP, -e->locals), e->locals);
    e->offset = e->has_pointer ? 16 - pushed - e->locals : 0;
    e->arguments = e->offset + e->locals + pushed;
}

static inline void emit_epilogue(struct emitter *e)
{
    if (e->has_pointer)
        fw_frame_set_sp(e->frame, emit_with_memory(e, 0x8d, SP, FP, e->offset), e->offset);
    fw_frame_grow(e->frame, emit_add(e, SP, e->locals), -e->locals);
    for (unsigned i = COUNT(preserved); i-- > 0;) {
        if (e->saved >> i & 1)
            fw_frame_pop(e->frame, emit_with_register(e, 0x58, preserved[i]), preserved[i]);
    }
    if (e->has_pointer)
        fw_frame_pop(e->frame, emit_with_register(e, 0x58, FP), FP);
    emit(e, 0xc3, 1);
}

#endif
