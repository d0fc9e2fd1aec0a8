/* Writes a subject's threads as a raw crash report. */
#ifndef INSPECT_STACKS_H
#define INSPECT_STACKS_H

#include "inspect/subject.h"

struct stacks {
    const char *kind; /* "process" or "core" */
    uint32_t pid;
    const char *program;
    struct bytes command; /* words, each followed by a zero */
    uint64_t time;        /* Unix time in seconds, or 0 */
    uint64_t now;         /* as for snapshot_write_events */
    const struct subject_thread *threads;
    size_t thread_count;
    const struct signal_facts *signal; /* of the first thread, or NULL */
};

/* Fails only if memory ran out. */
fw_status stacks_write(struct subject *subject, const struct stacks *stacks, struct writer *out,
                       fw_error *error);

/* ---- The same in steps, for threads that may move while they are written ---- */

struct stacks_writer {
    struct subject *subject;
    const struct stacks *stacks; /* its `threads` are not used, unless it has a signal */
    struct writer *out;
    uint32_t note_count; /* of the subject's notes that are written */
    struct {
        size_t size;
        unsigned module_count, image_count;
    } before_thread; /* the last one */
    struct snapshot snapshot;
};

/* NULL if memory ran out. */
struct stacks_writer *stacks_begin(struct subject *subject, const struct stacks *stacks,
                                   struct writer *out);

/* Returns why its walk ended, or FW_END_NONE if it has no registers. */
fw_walk_end stacks_add_thread(struct stacks_writer *writer, const struct subject_thread *thread);

/* Takes back the thread that was added last. */
void stacks_retract_thread(struct stacks_writer *writer);

/* Also frees the writer. Fails only if memory ran out. */
fw_status stacks_finish(struct stacks_writer *writer, fw_error *error);

#endif
