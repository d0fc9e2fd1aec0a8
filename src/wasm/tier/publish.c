/* Describes compiled code to the toolkit, so that every tool can see it. */
#include <framewright/crash.h>

#include "base/error.h"
#include "wasm/build/listing.h"
#include "wasm/tier/tiering.h"

static void describe_frame(fw_frame *frame, const struct x64_code *code)
{
    fw_frame_reset(frame);
    IR_EACH (step, code->steps) {
        // clang-format off
        switch (step.kind) {
        case X64_PUSH: fw_frame_push(frame, step.at, (unsigned)step.argument); break;
        case X64_POP: fw_frame_pop(frame, step.at, (unsigned)step.argument); break;
        case X64_GROW: fw_frame_grow(frame, step.at, step.argument); break;
        case X64_BEGIN_EPILOGUE: fw_frame_begin_epilogue(frame); break;
        case X64_END_EPILOGUE: fw_frame_end_epilogue(frame, step.at); break;
        case X64_FRAMELESS: fw_frame_enter(frame, step.at, frame, 0); break;
        }
        // clang-format on
    }
}

static void describe_value(fw_states *states, const struct x64_exit_value *value)
{
    fw_type type = (fw_type)(value->type - IR_I32 + FW_TYPE_I32);
    if (value->kind == X64_IN_REGISTER)
        fw_states_register(states, type, (unsigned)value->where);
    else if (value->kind == X64_IN_SLOT)
        fw_states_slot(states, type, FW_X86_64_RSP, (ptrdiff_t)value->where);
    else
        fw_states_constant(states, type, value->where);
}

/* In the form that interp_resume takes. Returns the values that are left. */
static const struct x64_exit_value *describe_state(fw_states *states, const struct ir_state *state,
                                                   const struct x64_exit_value *values)
{
    if (state->caller)
        values = describe_state(states, state->caller, values);
    fw_states_frame(states, state->function, state->position);
    for (uint32_t i = 0; i < state->local_count + state->height; i++) {
        if (i >= state->local_count || listing_has(state->live, i))
            describe_value(states, values++);
        else
            fw_states_dead(states, FW_TYPE_I64);
    }
    if (!state->caller)
        fw_states_register(states, FW_TYPE_I64, FW_X86_64_R14);
    return values;
}

static fw_status publish_described(struct tiering *tiering, struct tier_unit *unit,
                                   fw_function *function, fw_error *error)
{
    const struct x64_code *code = &tiering->compiler.code;
    fw_jit *jit = tiering->engine->jit;
    void *address;
    TRY(fw_jit_allocate(jit, code->size, &address, error));
    TRY(fw_jit_write(jit, address, code->bytes, code->size, error));
    describe_frame(tiering->frame, code);
    function->code = address;
    function->code_size = code->exits_at;
    function->frame = tiering->frame;
    fw_frame_reset(tiering->exit_frame);
    fw_frame_enter(tiering->exit_frame, 0, tiering->frame, code->body_at);
    fw_function both[] = {*function,
                          {sizeof *function, WASM_EXITED_NAME, (uint8_t *)address + code->exits_at,
                           code->code_size - code->exits_at, .frame = tiering->exit_frame}};
    fw_states_reset(tiering->states);
    IR_EACH (exit, code->exits) {
        fw_states_begin(tiering->states, exit.at, exit.reason);
        describe_state(tiering->states, exit.state, exit.values);
    }
    fw_unit *published;
    TRY(code->exits.count > 0
            ? fw_deopt_publish(tiering->deopt, both, 2, tiering->states, unit, &published, error)
            : fw_jit_publish(jit, function, 1, NULL, error));
    unit->entry = address;
    unit->size = code->code_size;
    return FW_OK;
}

fw_status tier_publish(struct tiering *tiering, struct tier_unit *unit, const char *name,
                       fw_error *error)
{
    FW_PHASE("publishing", name);
    const struct compiler *compiler = &tiering->compiler;
    struct wasm_description description;
    bool has_memory =
        wasm_describe(unit->module, compiler->record.sites.items, compiler->record.sites.count,
                      compiler->code.places.items, compiler->code.places.count, &description);
    fw_status status = has_memory ? publish_described(tiering, unit, &description.function, error)
                                  : FAIL_MEMORY(error);
    wasm_description_deinit(&description);
    if (status != FW_OK)
        error_prefix(error, "publishing %.150s", name);
    return status;
}
