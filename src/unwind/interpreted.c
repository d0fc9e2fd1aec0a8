#include "unwind/interpreted.h"

#include "arch/native.h"
#include "codemap/generated.h"

static bool read_pointer(struct interpreted_frames *frames, uint64_t address, uint64_t *value)
{
    *value = 0;
    return local_memory_read(&frames->memory, address, value, sizeof(void *));
}

/* False if there is no frame at the address, or none in a published function. */
static bool read_frame(struct interpreted_frames *frames, uint64_t frame, struct frame_chain *chain)
{
    const struct interpreter_slot *layout = chain->interpreter;
    struct generated found;
    return frame != 0 && read_pointer(frames, frame + layout->pc, &chain->pc) &&
           read_pointer(frames, frame + layout->stack, &chain->stack) &&
           read_pointer(frames, frame + layout->caller, &chain->caller) && chain->caller != frame &&
           generated_find(chain->pc, &found) && (found.function.flags & GENERATED_INTERPRETED);
}

static void add_chains(struct interpreted_frames *frames, const struct space *space)
{
    uint64_t thread = native_thread_pointer();
    for (unsigned i = 0; i < MAX_SLOT_PROBES && frames->count < MAX_THREAD_INTERPRETERS; i++) {
        const struct interpreter_slot *slot = &space->interpreters[interpreter_slot(thread, i)];
        uint64_t owner = atomic_load_explicit(&slot->thread, memory_order_acquire);
        if (owner == SLOT_NEVER_USED)
            break;
        struct frame_chain *chain = &frames->chains[frames->count];
        uint64_t innermost;
        chain->interpreter = slot;
        frames->count += owner == thread && read_pointer(frames, slot->innermost, &innermost) &&
                         read_frame(frames, innermost, chain);
    }
}

bool interpreted_frames_init(struct interpreted_frames *frames, uint64_t own_sp)
{
    frames->count = 0;
    local_memory_init(&frames->memory, own_sp);
    struct space_iterator spaces = registry_spaces();
    for (const struct space *space; (space = registry_next(&spaces));) {
        if (atomic_load_explicit(&space->interpreter_count, memory_order_relaxed) > 0)
            add_chains(frames, space);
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
