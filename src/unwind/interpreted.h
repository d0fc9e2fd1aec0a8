/* The frames of the interpreters that are attached to a thread, for a walk to put among the
 * native ones. For this process it is signal-safe.
 *
 * Each belongs just inside the native frame that holds its stack address. One that no frame of the
 * walk holds is left out with all its callers: it is stale, or on a stack that is not running. */
#ifndef UNWIND_INTERPRETED_H
#define UNWIND_INTERPRETED_H

#include "codemap/local_memory.h"
#include "codemap/published.h"

struct interpreted_frames {
    unsigned count;
    struct frame_chain {
        struct interpreter_layout layout;
        uint64_t pc, stack, caller; /* of its innermost frame that has not been taken */
        uint64_t landmark, taken;   /* a chain that comes back to the landmark is a loop */
    } chains[MAX_THREAD_INTERPRETERS];
    const fw_target *target; /* NULL for this process */
    struct local_memory memory;
};

/* False if the thread has no interpreted frame. See local_memory_init for `own_sp`. */
bool interpreted_frames_init(struct interpreted_frames *frames, const fw_target *target,
                             struct thread_identity thread, uint64_t own_sp);

/* The lowest stack address at or above `sp` that a frame is waiting at, or UINT64_MAX. */
uint64_t interpreted_frames_next(const struct interpreted_frames *frames, uint64_t sp);

/* Takes the innermost frame whose stack address is in [sp, end). False if there is none. */
bool interpreted_frames_take(struct interpreted_frames *frames, uint64_t sp, uint64_t end,
                             uint64_t *pc);

#endif
