/* A profile with its names: what every writer reads. It knows nothing of symbol files.
 *
 * Things refer to each other by index. All text is valid UTF-8 without control characters. */
#ifndef REPORT_PROFILE_H
#define REPORT_PROFILE_H

#include <framewright/status.h>
#include <framewright/unwind.h>

#include "base/interner.h"
#include "capture/record.h"

enum { EMPTY_TEXT = 0, WALK_END_COUNT = FW_END_BUFFER_FULL + 1 };

struct profile_module {
    uint32_t name, path, build_id; /* texts; the ID is in hexadecimal */
    struct module_record record;   /* its strings point into the raw profile */
};

/* The description of a published function, or an image with the DWARF of several. */
struct profile_code {
    uint64_t start;
    struct bytes bytes;
    uint32_t image; /* or NO_INDEX */
};

struct profile_process {
    uint64_t id, pid, start_time;
    struct bytes command; /* points into the raw profile, and is not for an output */
    uint32_t name;        /* a text */
};

struct profile_thread {
    uint32_t process;
    uint32_t name;
    uint64_t tid, clock, described_at;
    uint64_t samples, weight;
};

enum code_kind {
    CODE_NATIVE,
    CODE_GENERATED, /* published, or outside every module */
    CODE_INTERPRETED,
    CODE_KERNEL,  /* the leaf that stands for time in the kernel */
    CODE_MISSING, /* the root that stands for the lost part of a stack */
};

struct profile_function {
    uint32_t name, file, line;
    uint32_t module; /* NO_INDEX unless it is native */
    uint32_t kind;   /* a code_kind */
};

/* A function at a place in the source. */
struct profile_frame {
    uint32_t function, file, line, column;
};

/* A machine address. For a return address it lies inside the call. */
struct location_key {
    uint64_t address;
    uint32_t module; /* NO_INDEX unless it is native */
    uint32_t code;   /* NO_INDEX unless it is published */
    uint32_t name;   /* a text, if it is neither */
    uint16_t kind;
    uint16_t is_guessed; /* the frame was found without a table */
};

/* The frames of a location, the outermost first; the others are inlined into it. */
struct frame_span {
    uint32_t first, count;
};

/* A stack is its innermost location and the stack of the caller, which has a lower index. */
struct stack {
    uint32_t caller; /* NO_INDEX for the outermost */
    uint32_t location;
};

/* All of a thread's samples with one stack. */
struct tally {
    uint32_t thread, stack;
    uint64_t samples, weight;
};

struct timed_sample {
    uint32_t thread, stack;
    uint64_t time, weight;
};

struct profile_counts {
    uint64_t samples, weight;
    uint64_t kernel_samples, kernel_weight;
    uint64_t guessed_samples;
    uint64_t ends[WALK_END_COUNT]; /* FW_END_NONE counts reasons of a later version */
};

struct profile {
    struct start_record start;
    struct totals_record totals; /* the last */
    struct profile_counts counts;
    uint32_t command; /* a text: the program, with its arguments only if they were asked for */
    bool is_by_wall;  /* its weights are elapsed time, and not CPU time */
    struct interner texts;
    struct interner notes;     /* each a uint32_t: a text for the reader of the profile */
    struct interner functions; /* each a profile_function */
    struct interner locations; /* each a location_key */
    struct interner stacks;    /* each a stack */
    VECTOR(struct profile_module) modules;
    VECTOR(struct profile_code) code;
    struct arena arena; /* of the code's bytes */
    VECTOR(struct profile_process) processes;
    VECTOR(struct profile_thread) threads;
    VECTOR(struct frame_span) spans; /* one for each location */
    VECTOR(struct profile_frame) frames;
    VECTOR(struct tally) tallies;
    VECTOR(struct timed_sample) timeline; /* by thread and time; empty unless it was asked for */
};

/* An empty profile. False if memory ran out, as for the other functions that return bool. */
bool profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

/* The index of a user's bytes, made into text; NO_INDEX if memory ran out. */
uint32_t profile_add_text(struct profile *profile, struct bytes bytes);

PRINTF_LIKE(2, 3) bool profile_add_note(struct profile *profile, const char *format, ...);

static inline const char *profile_text(const struct profile *profile, uint32_t index)
{
    return interner_key(&profile->texts, index);
}

static inline const char *profile_note(const struct profile *profile, uint32_t index)
{
    return profile_text(profile, *(const uint32_t *)interner_key(&profile->notes, index));
}

static inline const struct profile_function *profile_function(const struct profile *profile,
                                                              uint32_t index)
{
    return interner_key(&profile->functions, index);
}

static inline const struct location_key *profile_location(const struct profile *profile,
                                                          uint32_t index)
{
    return interner_key(&profile->locations, index);
}

static inline const struct stack *profile_stack(const struct profile *profile, uint32_t index)
{
    return interner_key(&profile->stacks, index);
}

/* The frames of a stack's innermost location. */
static inline struct frame_span profile_span(const struct profile *profile, uint32_t stack)
{
    return profile->spans.items[profile_stack(profile, stack)->location];
}

/* "" for a function that is in none. */
const char *profile_module_name(const struct profile *profile,
                                const struct profile_function *function);

/* A weight in whole periods. `*sum` starts at 0 and carries what rounding drops on to the next. */
static inline uint64_t profile_next_periods(const struct profile *profile, uint64_t *sum,
                                            uint64_t weight)
{
    uint64_t period = profile->start.period;
    uint64_t before = (*sum + period / 2) / period;
    *sum += weight;
    return (*sum + period / 2) / period - before;
}

static inline uint64_t profile_duration(const struct profile *profile)
{
    return profile->totals.time - MIN(profile->totals.time, profile->start.time);
}

#endif
