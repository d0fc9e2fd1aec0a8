/* Writes the raw crash report that docs/formats.md defines: of this process from its signal
 * handler, or of a target. For this process it is signal-safe. */
#ifndef CAPTURE_SNAPSHOT_H
#define CAPTURE_SNAPSHOT_H

#include "capture/json_lines.h"
#include "capture/signal_facts.h"
#include "codemap/remote.h"
#include "unwind/logical.h"

#define SNAPSHOT_FORMAT "framewright-crash"

enum {
    SNAPSHOT_VERSION = 1,
    INNERMOST_KEPT = 1024, /* of a stack's frames; those between are only counted */
    OUTERMOST_KEPT = 256,
    EXPLAINED_STACK_WORDS = 16,
    MAX_SNAPSHOT_MODULES = 4096,
    MAX_SNAPSHOT_IMAGES = 64,
};

struct snapshot_module {
    uint64_t start, end, bias;
    struct bytes path, build_id;
    uint64_t image_size; /* if it has no file, and its memory is one */
};

struct snapshot_subject {
    const struct arch *arch;
    const fw_target *target; /* NULL for this process */
    struct memory memory;
    /* The module's bytes last until the next call. */
    bool (*find_module)(void *context, uint64_t address, struct snapshot_module *module);
    void *context;
    uint64_t private_start; /* the top of a stack is cut here; or 0 */
};

struct address_range {
    uint64_t start, size;
};

struct snapshot {
    struct snapshot_subject subject;
    struct json_lines out;
    bool is_after_trap; /* the next stack begins with a pc that lies past its instruction */
    unsigned module_count, image_count, journal_count;
    struct address_range modules[MAX_SNAPSHOT_MODULES]; /* those that are written */
    struct address_range images[MAX_SNAPSHOT_IMAGES];   /* those that are to be */
    uint64_t journals[MAX_COPIES_OF_CORE];
    struct logical_walk walk;
    struct logical_frame outermost[OUTERMOST_KEPT];
};

void snapshot_init(struct snapshot *snapshot, const struct snapshot_subject *subject,
                   struct sink sink);

/* Leaves the first line open for more fields. */
void snapshot_begin(struct snapshot *snapshot, const char *kind, uint32_t pid);

/* Writes the images that frames need, and the line that shows the report to be whole. */
void snapshot_finish(struct snapshot *snapshot);

/* Something that the reader should be told. `detail` may be NULL. */
void snapshot_write_note(struct snapshot *snapshot, const char *text, const char *detail);

/* A thread's line comes before its signal, its phases and its stack. `excuse` says why it has no
 * stack, or is NULL. */
void snapshot_write_thread(struct snapshot *snapshot, uint32_t tid, const char *name,
                           const char *excuse);
void snapshot_write_signal(struct snapshot *snapshot, const struct signal_facts *signal);
void snapshot_write_stack(struct snapshot *snapshot, const struct thread_state *thread);

/* With the code at the pc, the top of the stack, and the modules and functions that they point at.
 */
void snapshot_write_registers(struct snapshot *snapshot, const fw_registers *registers);

/* Does nothing if there is none, or if it is written. */
void snapshot_write_module_at(struct snapshot *snapshot, uint64_t address);

/* The published function around an address, or else the module. */
void snapshot_write_code_at(struct snapshot *snapshot, uint64_t address);

/* Names an image in the open line, and has snapshot_finish write it. */
void snapshot_refer_to_image(struct snapshot *snapshot, struct address_range image);

/* ---- From the journals that have been added ---- */

void snapshot_add_journal(struct snapshot *snapshot, uint64_t address);
void snapshot_write_phases(struct snapshot *snapshot, uint64_t thread_pointer);
void snapshot_write_annotations(struct snapshot *snapshot);

/* `now` is the subject's CLOCK_MONOTONIC, or 0 for the time of its last event. */
void snapshot_write_events(struct snapshot *snapshot, uint64_t now);

/* The subject's terminated text at an address, as far as it can be read and fits. */
struct bytes snapshot_read_text(const struct snapshot *snapshot, uint64_t address, uint8_t *buffer,
                                size_t size);

#endif
