/* Walks a thread of another process, and encodes its frames for a sample. The modules and the
 * functions that they refer to go to the spool, each once. */
#ifndef LAUNCH_REMOTE_STACK_H
#define LAUNCH_REMOTE_STACK_H

#include "inspect/process.h"
#include "launch/spool.h"

/* Its user sets the first three fields, and zeroes the rest. */
struct remote_walker {
    struct process *process;
    struct spool *spool;
    uint64_t process_id;
    uint32_t last_id;      /* of the stream */
    uint64_t round;        /* the mappings are read at most once in each */
    uint64_t refreshed_in; /* a round */
    bool has_foreign_code;
    struct interner announced; /* each a process's id and a serial */
    struct logical_walk walk;
    size_t count;
    fw_walk_end end;
    struct logical_frame frames[MAX_SAMPLE_DEPTH];
};

/* Sets `frames`, `count` and `end`. */
void remote_walk(struct remote_walker *walker, const struct thread_state *thread);

/* Of the last walk. The thread must not have moved since, or its code could be gone. */
void remote_encode(struct remote_walker *walker, struct writer *out);

void remote_refresh(struct remote_walker *walker);

#endif
