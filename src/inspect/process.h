/* A running process: its memory, its modules and their files, all through /proc. */
#ifndef INSPECT_PROCESS_H
#define INSPECT_PROCESS_H

#include "base/proc.h"
#include "inspect/page_cache.h"
#include "inspect/subject.h"

/* All zeroes is a closed one. It must not move. */
struct process {
    uint32_t pid;
    uint32_t member; /* a thread that has not ended; the main one may have */
    struct proc_status status;
    unsigned execs; /* that have been seen */
    struct page_cache *cache;
    struct subject subject;
    VECTOR(uint32_t) tids;
    VECTOR(const char *) debug_dirs; /* the caller's, those in its container, and NULL */
    int root;                        /* if that is not ours; else 0 */
    size_t command_size;
    uint8_t command[MAX_COMMAND_SIZE];
};

/* `pid` may be any of its threads. It needs process_close either way. */
fw_status process_open(struct process *process, uint32_t pid, const char *const *debug_dirs,
                       fw_error *error);
void process_close(struct process *process);

/* Fills `tids`. False if there is none. */
bool process_list_threads(struct process *process);

bool process_is_alive(struct process *process);

/* Since it was opened or refreshed. One that has ended counts too. */
bool process_has_executed(const struct process *process);

/* Catches up with libraries that were loaded or unloaded, and with an exec. False if it has ended.
 */
bool process_refresh(struct process *process);

/* Whether a debugger has it. The tracer of another of our commands soon lets go. */
bool process_has_foreign_tracer(const struct process *process);

/* Explains a refusal of ptrace or /proc with this errno value, and says what to change. */
fw_status process_refusal(const struct process *process, uint32_t tid, int number, fw_error *error);

/* Writes the threads as a raw crash report. Those that run are stopped meanwhile. */
fw_status process_write_stacks(struct process *process, struct writer *out, fw_error *error);

#endif
