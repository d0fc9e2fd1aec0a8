#include "unwind/logical.h"

#include "arch/native.h"

void logical_start(struct logical_walk *walk, const fw_target *target,
                   const struct thread_state *thread)
{
    uint64_t own_sp = (uintptr_t)__builtin_frame_address(0);
    if (target) {
        fw_cursor_init_target((fw_cursor *)&walk->walk, target, &thread->registers,
                              FW_WALK_FOREIGN_CODE);
    } else {
        walk_init_local(&walk->walk, NATIVE_ARCH, own_sp, FW_WALK_FOREIGN_CODE);
        walk->walk.frame.registers = thread->registers;
        walk_start(&walk->walk, !thread->is_at_call);
    }
    interpreted_frames_init(&walk->interpreted, target, thread->identity, own_sp);
    walk->has_native = false;
}

/* A frame's extent is known only once the walk has left it. */
static void take_native(struct logical_walk *walk)
{
    const fw_cursor *cursor = (const fw_cursor *)&walk->walk;
    uint64_t pc = fw_cursor_pc(cursor);
    walk->native = (struct logical_frame){pc, fw_cursor_sp(cursor), fw_cursor_found_by(cursor),
                                          fw_cursor_lookup_address(cursor) == pc};
    bool has_extent = walk_step(&walk->walk) && !walk->walk.frame.interrupted;
    walk->native_end = has_extent ? fw_cursor_sp(cursor) : 0;
    walk->has_native = true;
}

bool logical_next(struct logical_walk *walk, struct logical_frame *frame)
{
    if (!walk->has_native && walk->walk.end != FW_END_NONE)
        return false;
    if (!walk->has_native)
        take_native(walk);
    uint64_t pc;
    walk->has_native =
        interpreted_frames_take(&walk->interpreted, walk->native.sp, walk->native_end, &pc);
    *frame = walk->has_native ? (struct logical_frame){pc, walk->native.sp, FW_FOUND_BY_TABLE, true}
                              : walk->native;
    return true;
}
