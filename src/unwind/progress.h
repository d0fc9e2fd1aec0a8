/* Keeps a walk from looping. Signal-safe.
 *
 * A caller's frame lies above its callee's, unless the two are on different stacks. Such a switch
 * must not lead back into the frames just walked, and a walk makes only a few.
 *
 * Rising ends where the stack does only if each step reads the stack. So a walk also makes only a
 * few steps in a row whose return address comes from elsewhere. */
#ifndef UNWIND_PROGRESS_H
#define UNWIND_PROGRESS_H

#include "base/memory.h"

enum { MAX_STACK_SWITCHES = 16, MAX_STEPS_OFF_STACK = 16 };

struct progress {
    uint64_t run_start;     /* the sp at which the walk entered this stack */
    uint64_t landing;       /* where the last switch downwards led */
    uint64_t off_stack_end; /* where the last step that did not read the stack led */
    unsigned switches;
    unsigned steps_off_stack;
};

enum step_kind {
    STEP_PLAIN,       /* the CFA follows from sp, so the caller is on the same stack */
    STEP_MAY_SWITCH,  /* it follows from other registers, as in stack-switching code */
    STEP_FROM_SIGNAL, /* to the context that a signal interrupted */
};

static inline struct progress progress_start(uint64_t sp)
{
    return (struct progress){.run_start = sp};
}

/* An interrupted function may have no frame at all, so its caller may have the same sp. */
static inline bool progress_allows(struct progress *progress, uint64_t from, uint64_t to,
                                   enum step_kind kind, bool interrupted)
{
    if (kind != STEP_FROM_SIGNAL && (to > from || (to == from && interrupted)))
        return true;
    if (to <= from) {
        /* What lies just below the run is stale frames, not another stack. */
        uint64_t margin = kind == STEP_FROM_SIGNAL ? 1 : MIN_PAGE_SIZE;
        if (kind == STEP_PLAIN || to >= progress->run_start || progress->run_start - to < margin ||
            to == progress->landing || ++progress->switches > MAX_STACK_SWITCHES)
            return false;
        progress->landing = to;
    }
    progress->run_start = to;
    return true;
}

static inline bool progress_allows_off_stack(struct progress *progress, uint64_t from, uint64_t to)
{
    progress->steps_off_stack = from == progress->off_stack_end ? progress->steps_off_stack + 1 : 1;
    progress->off_stack_end = to;
    return progress->steps_off_stack <= MAX_STEPS_OFF_STACK;
}

#endif
