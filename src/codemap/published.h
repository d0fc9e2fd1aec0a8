/* The generated code and interpreters of any process: a target, or this one if that is NULL. For
 * this one it is signal-safe. */
#ifndef CODEMAP_PUBLISHED_H
#define CODEMAP_PUBLISHED_H

#include <framewright/unwind.h>

#include "base/reader.h"
#include "codemap/space.h"

struct published {
    struct generated_function function;
    uint64_t record;          /* the address of `function` in its process */
    struct bytes description; /* of a target's function, it lasts as long as the target */
    struct bytes table;       /* only of a target's function: its CIE and its FDE, or nothing */
    uint32_t fde;             /* the offset in that */
};

/* A core file may not tell a thread's pointer, which is then 0. */
struct thread_identity {
    uint64_t pointer;
    uint32_t tid;
};

bool published_find(const fw_target *target, uint64_t address, struct published *found);

/* Stores up to MAX_THREAD_INTERPRETERS, and returns their number. */
unsigned published_interpreters(const fw_target *target, struct thread_identity thread,
                                struct interpreter_layout *layouts);

#endif
