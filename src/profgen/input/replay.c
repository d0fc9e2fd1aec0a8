#include "profgen/input/replay.h"

/* In place of the end of the range after the newest branch, which nothing tells. */
#define NO_END UINT32_MAX

void replay_init(struct replay *replay, const struct code *code, struct tally *tally)
{
    *replay = (struct replay){.code = code, .tally = tally};
    PUSH(&replay->stacks, (struct stack){EMPTY_STACK, OUTSIDE});
    PUSH(&replay->stacks, (struct stack){LOST_STACK, OUTSIDE});
}

void replay_deinit(struct replay *replay)
{
    vector_deinit(&replay->stacks);
    table_deinit(&replay->stack_numbers);
    table_deinit(&replay->steps);
}

uint32_t replay_push(struct replay *replay, uint32_t outer, place call)
{
    struct entry *entry = table_get(&replay->stack_numbers, (struct key){outer, call, 0, 0});
    if (entry->link == NO_INDEX) {
        entry->link = (uint32_t)replay->stacks.count;
        PUSH(&replay->stacks, (struct stack){outer, call});
    }
    return entry->link;
}

static unsigned judge_range(const struct code *code, place first, place last)
{
    if (last == NO_END || (first == OUTSIDE && last == OUTSIDE))
        return 0;
    if (first == OUTSIDE || last == OUTSIDE)
        return FAULT_RANGE_LEAVES << STEP_FAULT_SHIFT;
    if (code_is_straight(code, first, last))
        return STEP_HAS_RANGE;
    return (first > last ? FAULT_BACKWARD_RANGE : FAULT_RANGE_OVER_JUMP) << STEP_FAULT_SHIFT;
}

/* A branch from another binary is a return if it lands after a call, and otherwise a call. */
static enum flow flow_of(const struct code *code, struct branch branch)
{
    if (branch.source != OUTSIDE)
        return code_flow(code, branch.source);
    return code_call_before(code, branch.target) != OUTSIDE ? FLOW_RETURN : FLOW_CALL;
}

static NOINLINE void work_out(struct replay *replay, struct entry *step, uint64_t position)
{
    uint32_t stack = step->key.a;
    struct branch branch = {step->key.b, step->key.c};
    step->flags = (uint16_t)judge_range(replay->code, branch.target, step->key.d);
    enum outcome fault = step->flags >> STEP_FAULT_SHIFT;
    if (fault)
        tally_add(replay->tally, fault, 0, position);
    step->link = fault ? LOST_STACK : stack;
    enum flow flow = step->link == LOST_STACK ? FLOW_ONWARD : flow_of(replay->code, branch);
    if (flow == FLOW_RETURN) {
        step->link = replay_push(replay, stack, code_call_before(replay->code, branch.target));
    } else if (flow == FLOW_CALL && replay->stacks.items[stack].call == branch.source) {
        step->link = replay->stacks.items[stack].outer;
    } else if (flow == FLOW_CALL && stack != EMPTY_STACK) {
        step->flags |= STEP_DISAGREES;
        tally_add(replay->tally, FAULT_STACK_DISAGREES, 0, position);
    }
}

void replay_sample(struct replay *replay, const struct replayed_sample *sample)
{
    uint32_t stack = sample->stack;
    place end = NO_END;
    for (size_t i = 0; i < sample->branch_count; i++) {
        struct branch branch = sample->branches[i];
        struct entry *step =
            table_get(&replay->steps, (struct key){stack, branch.source, branch.target, end});
        if (UNLIKELY(step->link == NO_INDEX))
            work_out(replay, step, sample->position);
        count_add(&step->count, sample->weight);
        stack = step->link;
        end = branch.source;
    }
}

void replay_clear(struct replay *replay)
{
    FOR_EACH_ENTRY (step, &replay->steps) {
        if (step->flags >> STEP_FAULT_SHIFT)
            tally_add(replay->tally, step->flags >> STEP_FAULT_SHIFT, step->count, 0);
        if (step->flags & STEP_DISAGREES)
            tally_add(replay->tally, FAULT_STACK_DISAGREES, step->count, 0);
    }
    replay->stacks.count = LOST_STACK + 1;
    table_clear(&replay->stack_numbers);
    table_clear(&replay->steps);
}
