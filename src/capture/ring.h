/* The buffer between the samplers of any number of threads and processes and one reader.
 *
 * In a single queue, a writer that is killed or stopped between reserving and committing would hold
 * up all after it. So there are several lanes, a writer takes whichever is free for one record, and
 * nobody waits. Records therefore arrive in no particular order. The profiled program can scribble
 * on the buffer, so the reader trusts none of it. */
#ifndef CAPTURE_RING_H
#define CAPTURE_RING_H

#include <stdatomic.h>

#include "capture/stream.h"

enum { LANE_COUNT = 16, MAX_LANE_SIZE = 512 << 10 };

struct lane {
    _Alignas(64) _Atomic uint32_t writer; /* its thread id, or 0 */
    _Atomic uint32_t head;                /* both count bytes, and wrap */
    _Atomic uint32_t tail;
};

/* All zeroes is an empty one. Its layout is the same on every architecture. */
struct ring_state {
    _Atomic uint32_t bell; /* a futex that counts the calls of ring_wake_reader */
    _Atomic uint32_t last_id;
    _Atomic uint32_t lost_samples;
    struct lane lanes[LANE_COUNT];
};

/* Each process has its own, where no other can scribble. */
struct ring {
    struct ring_state *state;
    uint8_t *data;      /* the bytes of the lanes, one after another */
    uint32_t lane_size; /* a power of two */
    bool has_bell;      /* the reader sleeps, and is woken when a lane gets half full */
};

/* False if no lane is free and has room. Signal-safe, as are the next four. */
bool ring_write(const struct ring *ring, uint32_t tid, const struct record *record);

/* A note from the two texts. */
void ring_write_note(const struct ring *ring, const char *subject, const char *remark);

/* For what can wait: it leaves half the lanes to samples. */
bool ring_write_bulk(const struct ring *ring, uint32_t tid, const struct record *record);

void ring_wake_reader(const struct ring *ring);

static inline uint32_t ring_new_id(const struct ring *ring)
{
    return atomic_fetch_add_explicit(&ring->state->last_id, 1, memory_order_relaxed) + 1;
}

struct ring_reader {
    const struct ring *ring;
    bool met_corruption;
    uint32_t tails[LANE_COUNT];
    uint32_t idle_writers[LANE_COUNT]; /* who held each lane, writing nothing, at the last look */
    uint64_t last_look;
    uint8_t copy[MAX_LANE_SIZE];
};

/* Moves what has been written to the sink, whole records at a time. False if the sink failed. */
bool ring_drain(struct ring_reader *reader, struct sink sink);

#endif
