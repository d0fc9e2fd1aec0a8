/* Judges a sample, turns its addresses into places, and counts it. Each thread has a counter. */
#ifndef PROFGEN_INPUT_SAMPLE_H
#define PROFGEN_INPUT_SAMPLE_H

#include "profgen/input/branch_list.h"
#include "profgen/input/counters.h"
#include "profgen/input/mappings.h"
#include "profgen/input/replay.h"
#include "profgen/input/script_line.h"

/* What the capture says of the file that holds a frame. */
enum frame_file { FILE_NOT_TOLD, FILE_BINARY, FILE_OTHER };

struct frame {
    uint64_t address;
    enum frame_file file;
    bool may_be_offset; /* some versions of perf print a call stack's frames as offsets in files */
};

struct sample {
    uint64_t weight, position;
    uint32_t pid;
    bool is_unwanted;            /* by its event */
    VECTOR(struct frame) frames; /* from the leaf */
    branch_addresses branches;
};

struct sample_counter {
    const struct binary *binary;
    struct mappings mappings;
    struct replay replay;
    struct tally tally;
    id_list calls;

    /* Samples without branches are kept apart until it is known that no others have any. */
    struct table plain_counts; /* by place */
    struct tally plain_tally;
};

/* It must not move afterwards. */
void sample_counter_init(struct sample_counter *counter, const struct binary *binary);
void sample_counter_deinit(struct sample_counter *counter);

void count_plain_sample(struct sample_counter *counter, const struct sample *sample);
void count_branch_sample(struct sample_counter *counter, const struct sample *sample,
                         enum sample_kind kind);

/* Whether the frame is in the binary, and yet cannot be that of a caller. */
bool frame_must_be_leaf(const struct sample_counter *counter, uint32_t pid, struct frame frame);

#endif
