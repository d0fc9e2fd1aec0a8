/* Where rebuilt frames lie: blocks on the heap, under a limit for each thread.
 *
 * An exception or a longjmp leaves a running block behind, and nothing tells us. Each has the
 * address of its stub's frame, so it is dropped when a later exit or a scan finds that gone. */
#ifndef DEOPT_STORAGE_H
#define DEOPT_STORAGE_H

#include "deopt/runtime.h"

/* Its frames, objects and values follow it. */
struct rebuilt {
    fw_exit exit; /* first, so that it leads to the rest */
    struct list link;
    struct storage *storage;
    const struct machine *machine;
    bool is_on_fiber; /* its stub's frame is */
    size_t size, capacity;
    fw_exit_object *objects;
    size_t object_count; /* 0 once they are filled */
    bool was_seen;
};

void storage_init(struct storage *storage);
void storage_deinit(struct storage *storage);

/* Drops the running blocks whose stubs lay at or below this one. Where fibers are involved, a lower
 * address may be another stack's, so only the same address counts. */
void storage_drop_up_to(struct storage *storage, const struct machine *machine, bool is_on_fiber);

/* A running block of `size` bytes in all, or NULL if memory ran out. */
struct rebuilt *storage_take(struct storage *storage, const struct machine *machine, size_t size);

void storage_give_back(struct rebuilt *block);

/* Its callback has returned. */
void storage_end(struct rebuilt *block, fw_exit_end end);

#endif
