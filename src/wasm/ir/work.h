/* What one compilation runs in: its options, its memory, its budget and its trace.
 *
 * It calls no allocator and takes no lock, so it can be abandoned at any point. Nothing that it
 * decides depends on an address or on the time. */
#ifndef WASM_IR_WORK_H
#define WASM_IR_WORK_H

#include <framewright/replay.h>
#include <stdio.h>

#include "base/reader.h"

/* In the order of the pipeline. X(name, text, whether it can be disabled) */
#define IR_PASSES(X)                                                                               \
    X(BUILD, "build", false)                                                                       \
    X(INLINE, "inline", true)                                                                      \
    X(SPECULATE, "speculate", true)                                                                \
    X(FOLD, "fold", true)                                                                          \
    X(GVN, "gvn", true)                                                                            \
    X(PRE, "pre", true)                                                                            \
    X(DSE, "dse", true)                                                                            \
    X(DCE, "dce", true)                                                                            \
    X(SELECT, "select", false)                                                                     \
    X(ALLOCATE, "allocate", false)                                                                 \
    X(EMIT, "emit", false)

#define IR_ENUMERATE_PASS(name, ...) IR_PASS_##name,
enum ir_pass { IR_PASSES(IR_ENUMERATE_PASS) IR_PASS_COUNT };

extern const char *const ir_pass_names[IR_PASS_COUNT];

/* A list of names is NULL, or has a plus sign between them. */
struct ir_options {
    uint32_t disabled, traced; /* a bit for each pass */
    bool verifies, prints;     /* after each pass */
    bool is_eager;             /* inline and speculate wherever that is possible */
    bool forces_exits;
    bool checks_bounds; /* by comparisons, and not by the faults of guard pages */
    const char *inlined, *not_inlined;
    const char *sites; /* the paths of exactly the calls to inline */
    uint64_t budget;   /* 0 for one that grows with the function */
};

struct ir_work {
    const struct ir_options *options;
    FILE *trace;
    fw_steps *steps; /* NULL if no limit is set */
    enum ir_pass pass;
    uint64_t budget;
    uint32_t step_counts[IR_PASS_COUNT];

    struct ir_node *nodes; /* the first part of one mapping, so that neither part ever moves */
    uint8_t *memory;
    size_t used;
};

enum { IR_MAX_NODES = 1 << 24 };

/* These are outside compilations. The first is false if there are no addresses for it. */
bool ir_work_init(struct ir_work *work);
void ir_work_deinit(struct ir_work *work);
void ir_work_reset(struct ir_work *work);

/* Aligned to 8. The first has any contents, and the second zeroes. */
void *ir_take(struct ir_work *work, size_t size);
void *ir_allocate(struct ir_work *work, size_t size);
#define IR_ARRAY(work, type, count) ((type *)ir_allocate(work, (size_t)(count) * sizeof(type)))

#define IR_VECTOR(type)                                                                            \
    struct {                                                                                       \
        type *items;                                                                               \
        uint32_t count, capacity;                                                                  \
    }

void *ir_grow(struct ir_work *work, const void *items, uint32_t *capacity, size_t item_size);

/* The address of a new last item, with any contents. */
#define ir_extend(work, vector)                                                                    \
    ({                                                                                             \
        __auto_type extended = (vector);                                                           \
        if (UNLIKELY(extended->count == extended->capacity))                                       \
            extended->items = (__typeof__(extended->items))ir_grow(                                \
                work, (const void *)extended->items, &extended->capacity,                          \
                sizeof(__typeof__(*extended->items)));                                             \
        &extended->items[extended->count++];                                                       \
    })

#define ir_push(work, vector, ...)                                                                 \
    do {                                                                                           \
        __auto_type pushed_to = (vector);                                                          \
        __typeof__(*pushed_to->items) pushed = (__VA_ARGS__);                                      \
        *ir_extend(work, pushed_to) = pushed;                                                      \
    } while (0)

/* `item` is a copy of each. The vector does not change meanwhile. */
#define IR_EACH(item, vector)                                                                      \
    for (__typeof__((void)0, *(vector).items) item,                                                \
         *at_##item = (__typeof__(&item))(vector).items,                                           \
         *end_##item = at_##item ? at_##item + (vector).count : NULL;                              \
         at_##item != end_##item && (item = *at_##item, true); at_##item++)

/* For work that can grow faster than the memory that it takes. */
static inline void ir_spend(struct ir_work *work, uint64_t amount)
{
    if (UNLIKELY(amount > work->budget))
        fw_replay_fail("it has run past its budget");
    work->budget -= amount;
}

static inline bool ir_is_enabled(const struct ir_work *work, enum ir_pass pass)
{
    return !(work->options->disabled >> pass & 1);
}

static inline bool ir_is_traced(const struct ir_work *work, enum ir_pass pass)
{
    return work->options->traced >> pass & 1;
}

PRINTF_LIKE(3, 4)
bool ir_watched_step(struct ir_work *work, enum ir_pass pass, const char *format, ...);

/* Asks before each transformation that could be left out. If it is false, leave it out. */
#define IR_STEP_OF(work, pass, ...)                                                                \
    (UNLIKELY((work)->steps || (work)->options->traced) ? ir_watched_step(work, pass, __VA_ARGS__) \
                                                        : ((work)->step_counts[pass]++, true))
#define IR_STEP(work, ...) IR_STEP_OF(work, (work)->pass, __VA_ARGS__)

#endif
