/* Finds the activations of units on a stack that stands still. It goes by unwind tables alone: a
 * guess could miss a frame, and so free its code or move its objects. */
#ifndef DEOPT_SCAN_H
#define DEOPT_SCAN_H

#include "deopt/runtime.h"

struct activation {
    fw_unit *unit;
    const struct generated *function;
    uint64_t pc, sp, cfa;
    uint64_t *const *homes; /* where each general register is now, or NULL; with `wants_homes` */
    bool is_interrupted;    /* by a signal, and so not at a call */
    bool has_exited;        /* its values have been copied, and it only waits to be left */
};

/* Whether it is in a call that fw_states_after_call has described. */
bool activation_is_before_its_state(const struct activation *activation);

struct scan {
    fw_status (*visit)(void *context, const struct activation *activation, fw_error *error);
    void *context;
    bool wants_homes;
};

/* From the caller of a stub outwards; `visit` may be NULL. It also drops the rebuilt frames that
 * have been left behind. It fails unless it has seen all of the thread's activations. */
fw_status scan_stack(fw_deopt_thread *thread, struct machine *innermost, const struct scan *scan,
                     fw_error *error);

/* On the thread itself, as it attaches. */
struct home_stack scan_find_home(fw_deopt_thread *thread, struct machine *innermost);

#endif
