/* What can be learnt of a thread without stopping it, while it waits in the kernel. */
#ifndef INSPECT_WAITING_THREAD_H
#define INSPECT_WAITING_THREAD_H

#include "inspect/process.h"
#include "inspect/system_call.h"

enum activity { ACTIVITY_GONE, ACTIVITY_ENDED, ACTIVITY_RUNNING, ACTIVITY_WAITING };

struct waiting_thread {
    struct system_call call;
    fw_registers registers; /* the pc, the sp, and perhaps the call's arguments */
};

/* `fd` is the thread's `syscall` file. `waiting` is set for ACTIVITY_WAITING. */
enum activity thread_read_activity(const struct process *process, int fd,
                                   struct waiting_thread *waiting);

/* The same, from a file that it opens itself. */
enum activity thread_activity(const struct process *process, uint32_t tid,
                              struct waiting_thread *waiting);

/* If a thread is found waiting between two calls that return the same number, its stack has not
 * changed from then until the second call. */
uint64_t thread_run_count(const struct process *process, uint32_t tid);

/* The thread pointer, or 0 if it takes a stop to learn it. */
uint64_t thread_find_pointer(const struct process *process, uint32_t tid);

#endif
