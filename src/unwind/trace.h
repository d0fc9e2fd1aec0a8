/* The fast walk of this process: the general walk's pcs, from cached rules. Signal-safe. */
#ifndef UNWIND_TRACE_H
#define UNWIND_TRACE_H

#include <framewright/unwind.h>

#include "unwind/interpreted.h"

/* What sets a frame apart from the usual one, a return address that a table gave. */
enum frame_mark {
    MARK_EXACT = 1 << 0,   /* its pc names its instruction, not the next */
    MARK_GUESSED = 1 << 1, /* it was found without a table */
};

struct trace {
    void **pcs;
    uint8_t *marks; /* NULL, or `max` zeroes; only those of the frames found are changed */
    int max;
    unsigned flags; /* fw_walk_flags */
    /* 0, or an address in use on the context's stack. Then the walk needs no system call to read
     * there, and it prefetches its rules. */
    uint64_t live_address;
    /* NULL, or room for the state that puts this thread's interpreted frames among the others. It
     * needs `marks`, and is set to NULL if there are none. */
    struct interpreted_frames *interpreted;
    /* The caller knows that no seccomp filter kills for prctl(PR_GET_SECCOMP). A handler that
     * blocks all signals needs this to be safe from a page that is unmapped while the walk reads
     * it. */
    bool may_read_process;
    fw_walk_end end;
};

/* Returns the number of frames, and sets `trace->end`. */
int trace_context(const void *ucontext, struct trace *trace);

#endif
