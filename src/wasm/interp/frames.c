#include "wasm/interp/frames.h"

#include <sys/mman.h>

#include "wasm/interp/interp.h"

bool interp_init(fw_wasm *engine)
{
    void *stack = mmap(NULL, sizeof *engine->stack, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    engine->stack = stack == MAP_FAILED ? NULL : stack;
    return engine->stack;
}

void interp_deinit(fw_wasm *engine)
{
    if (engine->stack)
        munmap(engine->stack, sizeof *engine->stack);
}

fw_interpreter interp_layout(const fw_wasm *engine)
{
    return (fw_interpreter){sizeof(fw_interpreter), (const void *)&engine->innermost,
                            offsetof(struct interp_frame, caller),
                            offsetof(struct interp_frame, pc),
                            offsetof(struct interp_frame, stack)};
}

uint64_t *interp_free_slots(const fw_wasm *engine)
{
    const struct interp_frame *frame = interp_innermost(engine);
    return frame ? frame->slots + frame->code->slot_count : engine->stack->slots;
}

void interp_push_exit(const fw_exit *exit, uint64_t *slots, void *stack)
{
    fw_wasm_instance *instance = interp_instance_of(exit);
    for (size_t i = 0; i < exit->frame_count; i++) {
        const fw_exit_frame *from = &exit->frames[i];
        const fw_wasm_function *function = wasm_function_at(instance, (uint32_t)from->function);
        const struct interp_code *code =
            function->routine->plain ?: interp_translate(instance, function->index, true);
        interp_push(function, code, code->words + code->starts[from->position], slots, stack);
        for (uint32_t j = 0; j < from->value_count - (i == 0); j++)
            *slots++ = from->values[j].bits;
    }
}

bool interp_heat_loop(fw_wasm *engine, uint32_t position)
{
    struct interp_frame *frame = interp_innermost(engine);
    const fw_wasm_function *function = frame->function;
    const void *entry = engine->tiers.heat(function, position);
    if (!entry)
        return false;

    /* The compiled frame stands for this one, whose place others may take meanwhile. */
    const struct interp_code *code = frame->code;
    const uint32_t *pc = frame->pc;
    uint64_t *slots = frame->slots;
    void *stack = frame->stack;
    interp_set_innermost(engine, frame->caller);
    fw_exit *exit = engine->tiers.enter_loop(function, entry, slots);
    if (!exit) {
        interp_push(function, code, pc, slots, stack);
        return true;
    }
    interp_push_exit(exit, slots, stack);
    fw_exit_release(exit);
    return false;
}
