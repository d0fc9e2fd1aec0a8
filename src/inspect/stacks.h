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

#endif
