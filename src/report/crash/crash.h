/* A crash report in memory. A text that the report lacks is NULL. Texts are not yet safe to show.
 */
#ifndef REPORT_CRASH_CRASH_H
#define REPORT_CRASH_CRASH_H

#include "base/interner.h"
#include "capture/snapshot.h"

struct span {
    uint32_t first, count;
};

struct crash_module {
    uint64_t start, end, bias;
    const char *path, *name;
    struct bytes build_id;
    struct address_range image; /* if it has no file */
};

struct crash_source {
    const char *function, *file;
    uint64_t line, column;
};

/* What lies at an address. */
struct crash_place {
    uint64_t address;
    struct address_range image; /* of a loaded object */
    const struct crash_module *module;
    struct span sources;     /* the innermost first; at least one if it has a name */
    uint64_t function_start; /* with a module or a name */
    bool is_in_stack;
};

enum frame_kind { FRAME_IS_NATIVE, FRAME_IS_GENERATED, FRAME_IS_INTERPRETED };

struct crash_frame {
    uint64_t pc, sp;
    uint64_t number; /* from 0, counting those that are left out */
    uint32_t place;
    enum frame_kind kind;
    const char *found_by; /* NULL for a table */
};

struct crash_signal {
    int64_t number; /* 0 if there is none */
    int64_t code, sender;
    const char *name, *cause, *access;
    uint64_t address;
    bool has_code, has_sender, has_address, is_overflow;
};

struct crash_pair {
    const char *key, *value;
};

struct crash_thread {
    int64_t tid;
    const char *name;
    const char *no_stack; /* why */
    const char *end;      /* why the walk ended; NULL if the report does first */
    bool is_complete;
    bool is_aftermath; /* the first thread again, as its own handler failed */
    struct crash_signal signal;
    struct span frames;
    struct span phases; /* the innermost first */
    bool has_lost_phases;
};

struct crash_register {
    const char *name;
    uint64_t value;
};

struct crash_memory {
    uint64_t address;
    struct bytes bytes;
};

/* A mapping, or a published function. */
struct crash_region {
    uint64_t start, end;
    const char *name, *access;
};

struct crash_event {
    int64_t ms_ago, count;
    const char *kind, *text;
    uint64_t address;
};

struct crash {
    const char *kind, *program, *arch_name, *kernel, *glibc, *writer_version;
    const struct arch *arch; /* NULL if this version does not know it */
    int64_t pid, time;
    const char *reason, *message, *exception;
    bool is_whole;
    bool is_redacted;    /* see redact.h */
    bool knows_mappings; /* what is in none of them is not mapped */

    VECTOR(struct crash_thread) threads; /* the one that the report is about comes first */
    VECTOR(struct crash_frame) frames;
    VECTOR(struct crash_place) places;
    VECTOR(struct crash_source) sources;
    VECTOR(struct crash_pair) phases;        /* what, and its subject */
    VECTOR(struct crash_register) registers; /* of the first thread, the pc first */
    VECTOR(struct crash_module) modules;     /* sorted, as are the next three */
    VECTOR(struct crash_memory) memory;
    VECTOR(struct crash_region) mappings, code;
    VECTOR(struct crash_event) events;
    VECTOR(struct crash_pair) annotations, sections;
    VECTOR(struct crash_pair) agents; /* a name, and what went wrong */
    VECTOR(const char *) arguments, variables, files, notes;

    struct interner texts;
    struct interner addresses; /* of the places, under the same numbers */
    bool is_out_of_memory;     /* then some part is missing */
};

/* All zeroes is an empty one. */
void crash_deinit(struct crash *crash);

#define crash_push(crash, vector, ...)                                                             \
    ((crash)->is_out_of_memory |= !vector_push(&(crash)->vector, __VA_ARGS__))

/* Copies that last as long as the report. NULL stays NULL. */
const char *crash_keep(struct crash *crash, const char *text);
struct bytes crash_keep_bytes(struct crash *crash, struct bytes bytes);
PRINTF_LIKE(2, 3) const char *crash_format(struct crash *crash, const char *format, ...);

/* Takes the text out of a growing writer. */
const char *crash_keep_written(struct crash *crash, struct writer *written);

/* In hexadecimal, or NULL. */
const char *crash_build_id(struct crash *crash, const struct crash_module *module);

/* NO_INDEX if memory ran out. */
uint32_t crash_add_place(struct crash *crash, uint64_t address);

/* Each is NULL if there is none. */
const struct crash_place *crash_place_at(const struct crash *crash, uint64_t address);
const struct crash_module *crash_module_at(const struct crash *crash, uint64_t address);

/* Copies as much from the start of the range as the report holds, and returns that size. */
size_t crash_read(const struct crash *crash, uint64_t address, void *buffer, size_t size);

/* The words from the first thread's stack pointer up. */
bool crash_stack_word(const struct crash *crash, unsigned index, uint64_t *address,
                      uint64_t *value);

static inline const struct crash_frame *crash_frame(const struct crash *crash,
                                                    const struct crash_thread *thread, size_t index)
{
    return &crash->frames.items[thread->frames.first + index];
}

static inline const struct crash_place *crash_place_of(const struct crash *crash,
                                                       const struct crash_frame *frame)
{
    return &crash->places.items[frame->place];
}

static inline const struct crash_source *crash_source(const struct crash *crash,
                                                      const struct crash_place *place, size_t index)
{
    return &crash->sources.items[place->sources.first + index];
}

/* The function that the others are inlined into, or NULL. */
static inline const char *crash_function(const struct crash *crash, const struct crash_place *place)
{
    return place->sources.count ? crash_source(crash, place, place->sources.count - 1)->function
                                : NULL;
}

#endif
