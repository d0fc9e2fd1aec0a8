/* The buffer between the samplers of any number of threads and processes and one reader.
 *
 * In a single queue, a writer that is killed or stopped between reserving and committing would hold
 * up all after it. So there are several lanes, a writer takes whichever is free for one record, and
 * nobody waits. Records therefore arrive in no particular order. The profiled program can scribble
 * on the buffer, so the reader trusts none of it. */
#ifndef CAPTURE_RING_H
#define CAPTURE_RING_H

#include <limits.h>
#include <stdatomic.h>

#include "capture/stream.h"

enum { LANE_COUNT = 16, LANE_SIZE = 512 << 10 };

/* How `record` or `catch` tells its agent where the ring is: "ID:TOKEN", a System V id and the
 * ring's token. With a final "!" the agent removes itself from the environment. */
#define RING_VARIABLE "FRAMEWRIGHT_RING"

struct lane {
    _Alignas(64) _Atomic uint32_t writer; /* its thread id, or 0 */
    _Atomic uint32_t head;                /* both count bytes, and wrap */
    _Atomic uint32_t tail;
};

/* All zeroes, but for the settings, is an empty one. */
struct ring {
    uint64_t token;  /* tells this ring from a later one with its id */
    uint64_t period; /* 0 for `catch`, which has settings of its own */
    uint32_t clock;  /* an fw_clock */
    struct catch_settings {
        uint32_t flags;
        int32_t signal;
        char path[PATH_MAX], temporary[PATH_MAX]; /* the second is TMPDIR, or empty */
    } catching;
    atomic_bool is_closed;
    _Atomic uint32_t last_id;
    _Atomic uint32_t lost_samples;
    struct lane lanes[LANE_COUNT];
    uint8_t data[LANE_COUNT][LANE_SIZE];
};

/* False if no lane is free and has room. Signal-safe, as are the next three. */
bool ring_write(struct ring *ring, uint32_t tid, const struct record *record);

/* A note from the two texts. */
void ring_write_note(struct ring *ring, const char *subject, const char *remark);

/* For what can wait: it leaves half the lanes to samples. */
bool ring_write_bulk(struct ring *ring, uint32_t tid, const struct record *record);

static inline uint32_t ring_new_id(struct ring *ring)
{
    return atomic_fetch_add_explicit(&ring->last_id, 1, memory_order_relaxed) + 1;
}

struct ring_reader {
    struct ring *ring;
    bool met_corruption;
    uint32_t tails[LANE_COUNT];
    uint32_t idle_writers[LANE_COUNT]; /* who held each lane, writing nothing, at the last drain */
    uint8_t copy[LANE_SIZE];
};

/* Moves what has been written to the sink, whole records at a time. False if the sink failed. */
bool ring_drain(struct ring_reader *reader, struct sink sink);

#endif
