/* The virtual unwinder: from the sampled call stack it replays the branches backwards, and so finds
 * the stack under which each range ran and each branch was taken.
 *
 * A step depends only on the stack before it, the branch, and the end of the range after that
 * branch. So each distinct step is worked out once, and then costs one lookup. Each thread has a
 * replay of its own, and empties it into the counters when it grows large. */
#ifndef PROFGEN_INPUT_REPLAY_H
#define PROFGEN_INPUT_REPLAY_H

#include "profgen/binary/code.h"
#include "profgen/common/table.h"
#include "profgen/input/tally.h"

struct branch {
    place source, target; /* at most one is OUTSIDE */
};

enum {
    EMPTY_STACK,
    LOST_STACK, /* empty for the rest of a sample, after a range that cannot have run */
};

struct stack {
    uint32_t outer;
    place call; /* OUTSIDE stands for any number of frames in other binaries */
};

/* A step's key is the stack, the branch's source and target, and the range's end. Its link is the
 * stack of the branch. Its flags are these. */
enum {
    STEP_HAS_RANGE = 1 << 0,
    STEP_DISAGREES = 1 << 1,
    STEP_FAULT_SHIFT = 2, /* above them, the outcome of a bad range, or 0 */
};

/* Each lookup of a sample waits for the one before, so several samples take turns. */
enum { LANE_COUNT = 8 };

struct lane {
    VECTOR(struct branch) branches; /* from the newest; at least one */
    uint32_t stack;                 /* without its leaf; LOST_STACK for a flat profile */
    uint64_t weight, position;
};

struct replay {
    const struct code *code;
    struct tally *tally;
    VECTOR(struct stack) stacks;
    struct table stack_numbers, steps;
    struct lane lanes[LANE_COUNT];
    size_t busy_lanes;
};

void replay_init(struct replay *replay, const struct code *code, struct tally *tally);
void replay_deinit(struct replay *replay);

uint32_t replay_push(struct replay *replay, uint32_t outer, place call);

/* To replay a sample, fill the free lane and submit it. */
static inline struct lane *replay_free_lane(struct replay *replay)
{
    return &replay->lanes[replay->busy_lanes];
}

void replay_submit(struct replay *replay);

/* Afterwards the steps have all that has been submitted. */
void replay_finish(struct replay *replay);

/* Forgets all steps and stacks. */
void replay_clear(struct replay *replay);

#endif
