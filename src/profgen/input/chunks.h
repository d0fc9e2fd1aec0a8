/* Cuts a stream of `perf script` text between samples, so that threads can read the chunks in any
 * order. What must be read in order is read here: the events, and the first sample, which tells
 * the capture's kind. The cuts depend on the text alone. One thread uses it at a time. */
#ifndef PROFGEN_INPUT_CHUNKS_H
#define PROFGEN_INPUT_CHUNKS_H

#include "profgen/input/branch_list.h"
#include "profgen/input/counters.h"
#include "profgen/input/events.h"
#include "profgen/input/tally.h"

/* It stays in the processor's cache, and is also the limit of a line. */
enum { CHUNK_SIZE = 1 << 19, CHUNK_ROOM = CHUNK_SIZE + 1 + LINE_OVERHANG };

struct chunk {
    char *text; /* CHUNK_ROOM bytes, the caller's; whole lines */
    size_t size;
    uint32_t number;
    enum sample_kind kind; /* SAMPLES_UNKNOWN until there has been a branch */
    bool may_be_cut;       /* the input's last line had no end */
};

struct chunks {
    int fd;
    const char *name;
    uint64_t size, done; /* the size is 0 for a pipe */
    struct events *events;
    enum sample_kind kind;
    bool is_finished;
    char *rest; /* of the last chunk, after its cut */
    size_t rest_size;
    VECTOR(uint32_t) line_counts; /* by chunk; their readers fill them in */
    struct tally tally;
    fw_status status;
    fw_error error;
};

void chunks_init(struct chunks *chunks, int fd, const char *name, struct events *events);
void chunks_deinit(struct chunks *chunks);

/* False at the end, and after an error. */
bool chunks_next(struct chunks *chunks, struct chunk *chunk);

/* Positions rise through the capture. A chunk's lines count from 1. */
static inline uint64_t position_of(uint32_t chunk, uint32_t line)
{
    return (uint64_t)chunk << 32 | line;
}

/* Once all chunks are read. */
uint64_t chunks_line_of(const struct chunks *chunks, uint64_t position);

#endif
