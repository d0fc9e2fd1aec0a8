/* A few instructions for the architecture at hand. Its header defines the registers, and:
 *
 *   emit_set       a general register to a number
 *   emit_store     and emit_load: 8 bytes of a register of either class
 *   emit_to_vector from a general register
 *   emit_add       a small number to a general register
 *   emit_call      changes no register but those of TAKEN_BY_CALL; returns its end
 *   emit_branch_if_set  on a 32-bit word, by SCRATCH; returns what land_at needs, as does emit_jump
 *   emit_prologue  and emit_epilogue, which returns
 */
#ifndef DEOPT_EMITTER_H
#define DEOPT_EMITTER_H

#include <framewright/deopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "expect.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define EXPECT_REFUSAL(call, status, text)                                                         \
    do {                                                                                           \
        fw_error error = {0, ""};                                                                  \
        if ((call) != (status) || !strstr(error.message, text)) {                                  \
            fprintf(stderr, "%s:%d: \"%s\", not \"%s\"\n", __FILE__, __LINE__, error.message,      \
                    text);                                                                         \
            _Exit(1);                                                                              \
        }                                                                                          \
    } while (0)

struct emitter {
    fw_frame *frame;
    fw_states *states;
    size_t size;
    uint8_t bytes[128 << 10];
    /* The frame. Its slots are the `locals` bytes at [base + offset]. */
    uint32_t saved; /* a set of indices in `preserved` */
    bool has_pointer;
    int locals;
    unsigned base;
    int offset;
    int arguments; /* the offset from `base` of those on the stack */
};

static inline size_t emit(struct emitter *e, uint64_t bytes, size_t size)
{
    EXPECT(e->size + size <= sizeof e->bytes);
    memcpy(e->bytes + e->size, &bytes, size);
    return e->size += size;
}

#ifdef __x86_64__
#include "emitter_x86_64.h"
#else
#include "emitter_aarch64.h"
#endif

enum frame_style { FROM_SP, FROM_FP, FROM_FP_WITH_ALLOCA };

static inline void emitter_begin(struct emitter *e, uint32_t saved, int locals,
                                 enum frame_style style)
{
    if (!e->frame) {
        MUST(fw_frame_create(&e->frame, &error));
        MUST(fw_states_create(&e->states, &error));
    }
    fw_frame_reset(e->frame);
    fw_states_reset(e->states);
    e->size = 0;
    e->has_pointer = style != FROM_SP;
    e->saved = saved & ~((uint32_t)e->has_pointer << FP_INDEX) & ((1U << COUNT(preserved)) - 1);
    e->locals = (locals + 15) / 16 * 16;
    e->base = e->has_pointer ? FP : SP;
    emit_prologue(e);
    if (style == FROM_FP_WITH_ALLOCA)
        fw_frame_grow_dynamically(e->frame, emit_add(e, SP, -48));
}

static inline void emit_return(struct emitter *e)
{
    fw_frame_begin_epilogue(e->frame);
    emit_epilogue(e);
    fw_frame_end_epilogue(e->frame, e->size);
}

static inline void emit_stub(struct emitter *e, fw_stub stub, unsigned reason)
{
    fw_states_begin(e->states, emit_call(e, fw_deopt_stub(stub)), reason);
}

static inline int slot_at(const struct emitter *e, int index)
{
    return e->offset + 8 * index;
}

/* The unit's context is its code, which `*code` gets too. */
static inline fw_status try_publishing(fw_jit *jit, fw_deopt *deopt, const struct emitter *e,
                                       void **code, fw_unit **unit, fw_error *failure)
{
    MUST(fw_jit_allocate(jit, e->size, code, &error));
    MUST(fw_jit_write(jit, *code, e->bytes, e->size, &error));
    fw_function function;
    memset(&function, 0, sizeof function);
    function.size = sizeof function;
    function.name = "compiled";
    function.code = *code;
    function.code_size = e->size;
    function.frame = e->frame;
    return fw_deopt_publish(deopt, &function, 1, e->states, *code, unit, failure);
}

#endif
