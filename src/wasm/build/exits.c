/* Ways back to the interpreter. An exit is always before a branch or a call, which the interpreter
 * then makes and counts. So the next compilation knows better. */
#include "wasm/build/builder.h"

enum { ENOUGH_RUNS = 200, ENOUGH_CALLS = 50 };

#define FORCED_CHANCE 0.001F

bool build_may_speculate(const struct builder *builder, uint32_t count)
{
    const struct frame *frame = builder->frame;
    if (!builder->request->may_exit || !ir_is_enabled(builder->work, IR_PASS_SPECULATE) ||
        count == 0)
        return false;
    /* In a function that has hardly been called, even the way out of a loop may not have run. */
    bool has_finished = *frame->listing->counts >= ENOUGH_CALLS;
    return builder->work->options->is_eager || (count >= ENOUGH_RUNS && has_finished);
}

static const struct ir_state *add_frames(const struct builder *builder, const struct frame *frame,
                                         ir_ref exit)
{
    if (!frame)
        return NULL;
    const struct listing *listing = frame->listing;
    const struct listed *item = build_item(frame);
    struct ir_state *state = IR_ARRAY(builder->work, struct ir_state, 1);
    *state = (struct ir_state){add_frames(builder, frame->caller, exit),
                               listing->function,
                               item->instruction.position,
                               listing->body->local_count,
                               frame->height,
                               item->live};
    ir_spend(builder->work, state->local_count);
    LISTING_EACH (local, listing, item->live)
        ir_add_input(builder->graph, exit, frame->locals[local]);
    for (uint32_t i = 0; i < frame->height; i++)
        ir_add_input(builder->graph, exit, frame->stack[i]);
    return state;
}

void build_exit(struct builder *builder, enum ir_reason reason, ir_ref top)
{
    ir_ref exit = BUILD(builder, IR_EXIT, IR_VOID, reason, 0);
    build_push(builder, top);
    ir_at(builder->graph, exit)->state = add_frames(builder, builder->frame, exit);
    build_pop(builder);
    builder->block = NULL;
}

void build_forced_exit(struct builder *builder, ir_ref top)
{
    if (!builder->work->options->forces_exits)
        return;
    size_t offset = offsetof(fw_wasm_instance, countdown);
    ir_ref before = build_get(builder, IR_I32, IR_OWN, IR_THE_INSTANCE, offset);
    ir_ref left = BUILD(builder, IR_SUB, IR_I32, 0, before, ir_constant(builder->graph, IR_I32, 1));
    build_put(builder, IR_OWN, IR_THE_INSTANCE, offset, left);
    struct ir_block *onward =
        build_branch(builder, build_test(builder, IR_EQ, left, 0), FORCED_CHANCE);
    build_exit(builder, IR_REASON_FORCED, top);
    builder->block = onward;
}
