/* Goes along the paths of a function, one instruction at a time, in a signal handler's stack.
 *
 * A call that never returns leads on into data or the next function. So a path ends where data
 * follows a call, and where it saves a link register that a call has spent. */
#ifndef ARCH_LINKED_PATHS_H
#define ARCH_LINKED_PATHS_H

#include "arch/linked/machine.h"

enum { MAX_WAITING_PATHS = 96, MAX_KEPT_MACHINES = 6, VISITED_BITS = 8192, ANY_FLAGS = 0xffff };

struct path {
    int32_t distance; /* of its pc from the origin */
    uint16_t flags;   /* bit N is set if NZCV may be N */
    uint8_t block;    /* the state of an IT block */
    uint8_t calls : 5;
    uint8_t machine : 3;
};

struct paths {
    const struct isa *isa;
    const struct memory *memory;
    uint64_t origin;
    uint64_t goal; /* paths near it go first; if it is 0, those with the fewest calls */
    unsigned steps_left;

    /* The instruction that paths_next has found, and the machine before it. */
    uint64_t pc;
    struct operation op;
    struct machine machine;
    struct path path;
    bool is_alive;
    bool is_partial; /* some path has been given up */

    /* Those that wait share the machines of the few frames that a function has. */
    unsigned waiting_count;
    struct path waiting[MAX_WAITING_PATHS];
    struct machine kept[MAX_KEPT_MACHINES];
    uint32_t visited[VISITED_BITS / 32];
};

/* The caller then sets `machine`, and may set `goal`, `path.flags` and `path.block`. */
void paths_init(struct paths *paths, const struct isa *isa, const struct memory *memory,
                uint64_t pc);

/* Finds the next instruction, whether it runs or not. False if there is none left. */
bool paths_next(struct paths *paths);

enum path_event {
    PATH_GOES_ON, /* or has ended, with nothing to tell */
    PATH_CALLS,
    PATH_JUMPS, /* it has ended with a jump to the machine's pc, which is no known switch */
};

/* Runs that instruction. */
enum path_event paths_step(struct paths *paths);

#endif
