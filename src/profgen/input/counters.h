/* How often each straight range ran and each branch was taken, by calling context. This is all
 * that is kept of a capture.
 *
 * For probes, a context's frames are the places of calls. For lines they are sites, the inlined
 * ones too, and the last is the function that the counts are in. The empty context has the calls
 * from outside the binary, and all the counts of a flat profile. */
#ifndef PROFGEN_INPUT_COUNTERS_H
#define PROFGEN_INPUT_COUNTERS_H

#include "profgen/binary/source.h"
#include "profgen/common/counts.h"
#include "profgen/input/context.h"

enum sample_kind {
    SAMPLES_UNKNOWN,
    SAMPLES_PLAIN, /* each counts as a range of one instruction */
    SAMPLES_BRANCHES,
    SAMPLES_WITH_STACKS,
};

enum counted { COUNTED_RANGE, COUNTED_BRANCH };

enum { EMPTY_CONTEXT = 0 };

/* A range includes both its ends. A branch may be from OUTSIDE. */
struct count {
    place from, to;
    uint64_t count;
};

struct count_list {
    struct count *items;
    size_t count;
};

struct context {
    struct count_list ranges, branches; /* once the counters are finished; in no order */
};

struct counters {
    struct source *source;
    enum sample_kind kind;
    struct interner frames;
    VECTOR(struct context) contexts;
    struct table table;
    struct count *finished;
};

void counters_init(struct counters *counters, struct source *source);
void counters_deinit(struct counters *counters);

/* Inputs must be of one kind. */
fw_status counters_accept(struct counters *counters, enum sample_kind kind, const char *input,
                          fw_error *error);

uint32_t counters_context(struct counters *counters, const id_list *frames);

static inline void counters_add(struct counters *counters, uint32_t context, enum counted what,
                                struct count count)
{
    count_add(
        &table_get(&counters->table, (struct key){context, what, count.from, count.to})->count,
        count.count);
}

/* Leaves `other` fit only to be deinitialized. */
void counters_absorb(struct counters *counters, struct counters *other);

/* Hands each context its counts. None may be added afterwards. */
void counters_finish(struct counters *counters);

/* A view, which must not be changed. */
static inline id_list counters_frames(const struct counters *counters, uint32_t context)
{
    struct bytes key = counters->frames.keys.items[context];
    return (id_list){(uint32_t *)key.data, key.size / sizeof(uint32_t), 0};
}

#endif
