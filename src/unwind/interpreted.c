#include "unwind/interpreted.h"

#include "codemap/target.h"

static bool read_pointer(struct interpreted_frames *frames, uint64_t address, uint64_t *value)
{
    const fw_target *target = frames->target;
    *value = 0;
    return target ? target_read((void *)target, address, value, target_arch(target)->address_size)
                  : local_memory_read(&frames->memory, address, value, sizeof(void *));
}

/* False if there is no frame at the address, or none in a published function. */
static bool read_frame(struct interpreted_frames *frames, uint64_t frame, struct frame_chain *chain)
{
    const struct interpreter_layout *layout = &chain->layout;
    struct published found;
    if (frame == 0 || frame == chain->landmark)
        return false;
    if ((chain->taken & (chain->taken + 1)) == 0)
        chain->landmark = frame;
    chain->taken++;
    return read_pointer(frames, frame + layout->pc, &chain->pc) &&
           read_pointer(frames, frame + layout->stack, &chain->stack) &&
           read_pointer(frames, frame + layout->caller, &chain->caller) && chain->caller != frame &&
           published_find(frames->target, chain->pc, &found) &&
           (found.function.flags & GENERATED_INTERPRETED);
}

bool interpreted_frames_init(struct interpreted_frames *frames, const fw_target *target,
                             struct thread_identity thread, uint64_t own_sp)
{
    struct interpreter_layout layouts[MAX_THREAD_INTERPRETERS];
    unsigned count = published_interpreters(target, thread, layouts);
    frames->count = 0;
    frames->target = target;
    local_memory_init(&frames->memory, own_sp);
    for (unsigned i = 0; i < count; i++) {
        struct frame_chain *chain = &frames->chains[frames->count];
        uint64_t innermost;
        *chain = (struct frame_chain){.layout = layouts[i]};
        frames->count += read_pointer(frames, layouts[i].innermost, &innermost) &&
                         read_frame(frames, innermost, chain);
    }
    return frames->count > 0;
}

/* The count if there is none. */
static unsigned nearest_chain(const struct interpreted_frames *frames, uint64_t sp)
{
    unsigned nearest = frames->count;
    for (unsigned i = 0; i < frames->count; i++) {
        uint64_t stack = frames->chains[i].stack;
        if (stack >= sp && (nearest == frames->count || stack < frames->chains[nearest].stack))
            nearest = i;
    }
    return nearest;
}

uint64_t interpreted_frames_next(const struct interpreted_frames *frames, uint64_t sp)
{
    unsigned nearest = nearest_chain(frames, sp);
    return nearest < frames->count ? frames->chains[nearest].stack : UINT64_MAX;
}

bool interpreted_frames_take(struct interpreted_frames *frames, uint64_t sp, uint64_t end,
                             uint64_t *pc)
{
    unsigned nearest = nearest_chain(frames, sp);
    if (nearest == frames->count || frames->chains[nearest].stack >= end)
        return false;
    struct frame_chain *chain = &frames->chains[nearest];
    *pc = chain->pc;
    if (!read_frame(frames, chain->caller, chain))
        *chain = frames->chains[--frames->count];
    return true;
}
