/* Finds the frames that tail calls have taken off a stack: if the sampled tail calls give just one
 * way from a call's target to the function of the next frame, the program went that way. */
#ifndef PROFGEN_GENERATE_TAIL_CALLS_H
#define PROFGEN_GENERATE_TAIL_CALLS_H

#include "profgen/input/counters.h"

struct edge {
    uint32_t owner; /* of a call its place, and of a tail call its function */
    place from;
    name_id target;
};

typedef VECTOR(struct edge) edge_list;

/* The ways from a function to the goal. It has none while it is under way. */
struct visit {
    uint32_t search;
    uint32_t shortest, second; /* the edges of the two shortest */
    const struct edge *way;    /* how the shortest starts */
};

/* All zeroes finds nothing. */
struct tail_calls {
    const struct binary *binary;
    edge_list calls, jumps; /* sorted and distinct */
    bool *is_jumped_to;     /* by function */
    struct visit *visits;   /* by function */
    uint32_t search;
};

void tail_calls_init(struct tail_calls *tail_calls, const struct counters *counters);
void tail_calls_deinit(struct tail_calls *tail_calls);

/* Appends the places of the tail calls between `call` and the frame at `next`, from the last. */
void tail_calls_between(struct tail_calls *tail_calls, place call, place next, id_list *places);

#endif
