/* A thread's native, generated and interpreted frames as one stack, by the general walk. Inlined
 * calls are left to whoever names the frames. For this process it is signal-safe. */
#ifndef UNWIND_LOGICAL_H
#define UNWIND_LOGICAL_H

#include "unwind/interpreted.h"
#include "unwind/walk.h"

struct thread_state {
    struct thread_identity identity;
    fw_registers registers;
    bool is_at_call; /* only in this process: its pc is a return address */
};

struct logical_frame {
    uint64_t pc, sp; /* an interpreted frame has the sp of the native one that runs it */
    fw_found_by found_by;
    bool is_exact; /* the pc names its instruction, not the next */
};

struct logical_walk {
    struct walk walk;
    struct interpreted_frames interpreted;
    struct logical_frame native; /* it comes after the interpreted frames up to `native_end` */
    uint64_t native_end;
    bool has_native;
};

/* `target` is NULL for this process. */
void logical_start(struct logical_walk *walk, const fw_target *target,
                   const struct thread_state *thread);

/* After the last frame it returns false, and `walk->walk.end` says why. */
bool logical_next(struct logical_walk *walk, struct logical_frame *frame);

static inline uint64_t logical_lookup_address(const struct logical_frame *frame)
{
    return frame->pc - !frame->is_exact;
}

#endif
