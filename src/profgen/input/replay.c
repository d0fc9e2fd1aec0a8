#include "profgen/input/replay.h"

#include "profgen/common/counts.h"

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
    for (size_t i = 0; i < LANE_COUNT; i++)
        vector_deinit(&replay->lanes[i].branches);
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

static NOINLINE void work_out(struct replay *replay, struct entry *step)
{
    uint32_t stack = step->key.a;
    struct branch branch = {step->key.b, step->key.c};
    step->flags = (uint16_t)judge_range(replay->code, branch.target, step->key.d);
    step->link = step->flags >> STEP_FAULT_SHIFT ? LOST_STACK : stack;
    enum flow flow = step->link == LOST_STACK ? FLOW_ONWARD : flow_of(replay->code, branch);
    if (flow == FLOW_RETURN) {
        step->link = replay_push(replay, stack, code_call_before(replay->code, branch.target));
    } else if (flow == FLOW_CALL && replay->stacks.items[stack].call == branch.source) {
        step->link = replay->stacks.items[stack].outer;
    } else if (flow == FLOW_CALL && stack != EMPTY_STACK) {
        step->flags |= STEP_DISAGREES;
    }
}

static NOINLINE void tally_faults(const struct replay *replay, const struct entry *step,
                                  const struct lane *lane)
{
    enum outcome fault =
        step->flags & STEP_DISAGREES ? FAULT_STACK_DISAGREES : step->flags >> STEP_FAULT_SHIFT;
    tally_add(replay->tally, fault, lane->weight, lane->position);
}

/* The step that a lane takes next. */
struct turn {
    struct key key;
    size_t hash;
    const struct branch *next, *end;
    const struct lane *lane;
};

static ALWAYS_INLINE void prepare(const struct replay *replay, struct turn *turn, uint32_t stack,
                                  place end)
{
    turn->key = (struct key){stack, turn->next->source, turn->next->target, end};
    turn->hash = table_prefetch(&replay->steps, turn->key);
    turn->next++;
}

/* False after the lane's last. */
static ALWAYS_INLINE bool take_turn(struct replay *replay, struct turn *turn)
{
    struct entry *step = table_get_hashed(&replay->steps, turn->key, turn->hash);
    if (UNLIKELY(step->link == NO_INDEX))
        work_out(replay, step);
    if (UNLIKELY(step->flags > STEP_HAS_RANGE))
        tally_faults(replay, step, turn->lane);
    count_add(&step->count, turn->lane->weight);
    if (UNLIKELY(turn->next == turn->end))
        return false;
    prepare(replay, turn, step->link, turn->key.b);
    return true;
}

void replay_finish(struct replay *replay)
{
    struct turn turns[LANE_COUNT];
    size_t count = replay->busy_lanes;
    table_reserve(&replay->steps, LANE_COUNT);
    for (size_t i = 0; i < count; i++) {
        const struct lane *lane = &replay->lanes[i];
        turns[i] = (struct turn){.next = lane->branches.items,
                                 .end = lane->branches.items + lane->branches.count,
                                 .lane = lane};
        prepare(replay, &turns[i], lane->stack, NO_END);
    }
    while (count > 0) {
        table_reserve(&replay->steps, LANE_COUNT);
        for (size_t i = count; i-- > 0;) {
            if (!take_turn(replay, &turns[i]))
                turns[i] = turns[--count];
        }
    }
    replay->busy_lanes = 0;
}

void replay_submit(struct replay *replay)
{
    if (++replay->busy_lanes == LANE_COUNT)
        replay_finish(replay);
}

void replay_clear(struct replay *replay)
{
    replay->stacks.count = LOST_STACK + 1;
    table_clear(&replay->stack_numbers);
    table_clear(&replay->steps);
}
