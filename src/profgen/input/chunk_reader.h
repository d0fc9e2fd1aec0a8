/* Puts the lines of a chunk together into samples. Each thread has a reader. */
#ifndef PROFGEN_INPUT_CHUNK_READER_H
#define PROFGEN_INPUT_CHUNK_READER_H

#include "profgen/input/chunks.h"
#include "profgen/input/sample.h"

struct chunk_reader {
    struct sample_counter counter;
    struct chunk chunk;
    event_list events; /* those not yet applied, up to the end of the chunk */
    size_t applied;

    struct sample sample; /* under way */
    uint64_t position;
    unsigned blanks; /* lines since its last frame */
    bool has_count, follows_remark;
    bool last_is_inlined, last_may_be_header; /* of its last frame */
};

/* It must not move afterwards. */
void chunk_reader_init(struct chunk_reader *reader, const struct binary *binary);
void chunk_reader_deinit(struct chunk_reader *reader);

/* Counts the samples of its chunk. Returns the number of lines. */
uint32_t chunk_reader_run(struct chunk_reader *reader);

#endif
