/* Samples one thread of another process, and stops it only if it runs, or if that is harmless and
 * tells more. It is for the work of tracer_run. */
#ifndef LAUNCH_WATCHED_THREAD_H
#define LAUNCH_WATCHED_THREAD_H

#include "inspect/tracer.h"
#include "launch/remote_stack.h"

struct watch {
    struct remote_walker walker;
    bool by_wall;
    unsigned execs; /* of the process, as far as the stream has them */
    uint64_t lost_samples;
};

/* From /proc/TID/schedstat. */
struct schedule {
    uint64_t cpu_time;
    uint64_t runs; /* how often it has got a processor */
};

struct watched_thread {
    uint32_t tid; /* first: the threads are sorted by it */
    uint32_t id;  /* 0 until it is described */
    int syscall_fd, schedule_fd, name_fd;
    char name[32];
    bool is_asked;
    uint64_t covered;          /* its CPU time or the time, as far as samples stand for it */
    struct thread_state state; /* at its last stop */
    uint64_t runs_at_stop;
    struct writer frames; /* of its last sample */
    fw_walk_end end;
    uint64_t runs_at_walk; /* if it was waiting then; else 0 */
};

/* `since` is when it was last seen not to exist, or 0 if it is older than the recording. Returns 0
 * or an errno value, and needs watched_thread_close either way. */
int watched_thread_open(struct watched_thread *thread, const struct watch *watch, uint32_t tid,
                        uint64_t since);
void watched_thread_close(struct watched_thread *thread);

/* Samples it, or asks it to stop. False if it has ended. */
bool watched_thread_look(struct watched_thread *thread, struct watch *watch);

/* Samples it and lets it go on. */
void watched_thread_take_stop(struct watched_thread *thread, struct watch *watch,
                              const struct stop *stop);

/* After an exec. */
void watched_thread_forget(struct watched_thread *thread);

#endif
