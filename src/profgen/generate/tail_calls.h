/* Finds the frames that tail calls have taken off a stack: if the sampled tail calls give just one
 * way from a call's target to the function of the next frame, the program went that way. A way
 * passes no function twice. */
#ifndef PROFGEN_GENERATE_TAIL_CALLS_H
#define PROFGEN_GENERATE_TAIL_CALLS_H

#include "profgen/input/counters.h"

struct edge {
    uint32_t owner; /* of a call its place, and of a tail call its function */
    place from;
    name_id target;
};

typedef VECTOR(struct edge) edge_list;

/* How a search came to a function soonest. */
struct visit {
    uint64_t search;
    uint32_t jumps;
    uint32_t rest;           /* the jumps from there to the goal, if it is on the way */
    const struct edge *edge; /* a call if there were no jumps */
};

/* All zeroes finds nothing. */
struct tail_calls {
    const struct binary *binary;
    edge_list calls, jumps; /* sorted and distinct */
    bool *is_jumped_to;     /* by function */
    struct visit *visits;   /* by function */
    uint64_t search;
    id_list queue;                   /* of functions */
    VECTOR(const struct edge *) way; /* from the last jump to the call */
};

void tail_calls_init(struct tail_calls *tail_calls, const struct counters *counters);
void tail_calls_deinit(struct tail_calls *tail_calls);

/* Appends the places of the tail calls between `call` and the frame at `next`, from the last. */
void tail_calls_between(struct tail_calls *tail_calls, place call, place next, id_list *places);

#endif
