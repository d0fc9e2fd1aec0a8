#include "codemap/published.h"

#include "codemap/generated.h"
#include "codemap/target.h"

bool published_find(const fw_target *target, uint64_t address, struct published *found)
{
    if (target)
        return target_registry(target)->find(target_registry(target), address, found);
    struct generated own;
    if (!generated_find(address, &own))
        return false;
    *found = (struct published){.function = own.function,
                                .record = (uintptr_t)space_at(own.space, own.offset),
                                .description = generated_description(&own)};
    return true;
}

unsigned published_interpreters(const fw_target *target, struct thread_identity thread,
                                struct interpreter_layout *layouts)
{
    return target ? remote_interpreters(target_registry(target), thread, layouts)
                  : registry_interpreters(thread.pointer, layouts);
}
