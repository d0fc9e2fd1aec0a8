/* The interpreter's stack. A callee's first slots are those that hold its arguments in its caller.
 */
#ifndef WASM_INTERP_FRAMES_H
#define WASM_INTERP_FRAMES_H

#include "wasm/interp/code.h"
#include "wasm/runtime/trap.h"

struct interp_frame {
    struct interp_frame *caller; /* the one before it in the array, or NULL */
    const uint32_t *_Atomic pc;
    void *stack;
    uint64_t *slots;
    const struct interp_code *code;
    const fw_wasm_function *function;
};

enum { INTERP_MAX_FRAMES = 1 << 18, INTERP_MAX_SLOTS = 1 << 23 };

struct interp_stack {
    struct interp_frame frames[INTERP_MAX_FRAMES];
    uint64_t slots[INTERP_MAX_SLOTS];
};

static ALWAYS_INLINE struct interp_frame *interp_innermost(const fw_wasm *engine)
{
    return atomic_load_explicit(&engine->innermost, memory_order_relaxed);
}

static ALWAYS_INLINE void interp_set_innermost(fw_wasm *engine, struct interp_frame *frame)
{
    atomic_store_explicit(&engine->innermost, frame, memory_order_release);
}

/* Makes a frame the innermost, with its slots as they are. It may trap. */
static ALWAYS_INLINE struct interp_frame *interp_push(const fw_wasm_function *function,
                                                      const struct interp_code *code,
                                                      const uint32_t *pc, uint64_t *slots,
                                                      void *stack)
{
    fw_wasm *engine = function->instance->engine;
    struct interp_frame *caller = interp_innermost(engine);
    struct interp_frame *frame = caller ? caller + 1 : engine->stack->frames;
    if (UNLIKELY(frame == engine->stack->frames + INTERP_MAX_FRAMES ||
                 slots - engine->stack->slots > INTERP_MAX_SLOTS - code->slot_count))
        wasm_trap(function->instance, FW_WASM_TRAP_STACK_EXHAUSTED);
    frame->caller = caller;
    atomic_store_explicit(&frame->pc, pc, memory_order_relaxed);
    frame->stack = stack;
    frame->slots = slots;
    frame->code = code;
    frame->function = function;
    interp_set_innermost(engine, frame);
    return frame;
}

/* The first slot past the innermost frame. */
uint64_t *interp_free_slots(const fw_wasm *engine);

/* Pushes an exit's frames, the first with these slots. It may trap. */
void interp_push_exit(const fw_exit *exit, uint64_t *slots, void *stack);

/* The innermost frame's fuel has run out at a loop. It may go on in compiled code. Then either that
 * finishes it, the results are in its first slots, and this is true; or there are new frames. */
bool interp_heat_loop(fw_wasm *engine, uint32_t position);

#endif
