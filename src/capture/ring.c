#include "capture/ring.h"

#include <errno.h>

#include "base/kernel.h"

enum { RECLAIM_INTERVAL = 100 * NS_PER_MS };

static uint8_t *lane_data(const struct ring *ring, unsigned index)
{
    return ring->data + (size_t)index * ring->lane_size;
}

/* Copies to the lane's bytes from `position`, going round the end. */
static void copy_in(const struct ring *ring, unsigned index, uint32_t position, struct bytes piece)
{
    size_t offset = position & (ring->lane_size - 1);
    size_t first = MIN(piece.size, ring->lane_size - offset);
    memcpy(lane_data(ring, index) + offset, piece.data, first);
    if (first < piece.size)
        memcpy(lane_data(ring, index), piece.data + first, piece.size - first);
}

/* Returns how full the lane is afterwards, or 0 if it has no room. */
static uint32_t append(const struct ring *ring, unsigned index,
                       const struct encoded_record *encoded)
{
    struct lane *lane = &ring->state->lanes[index];
    uint32_t head = atomic_load_explicit(&lane->head, memory_order_relaxed);
    uint32_t used = head - atomic_load_explicit(&lane->tail, memory_order_acquire);
    if (used > ring->lane_size || encoded->size > ring->lane_size - used)
        return 0;
    for (unsigned i = 0; i < COUNT_OF(encoded->pieces); i++) {
        if (encoded->pieces[i].size > 0)
            copy_in(ring, index, head, encoded->pieces[i]);
        head += (uint32_t)encoded->pieces[i].size;
    }
    atomic_store_explicit(&lane->head, head, memory_order_release);
    return used + (uint32_t)encoded->size;
}

/* The first lane that will do, so that the others' pages stay untouched. */
static bool write_from(unsigned first, const struct ring *ring, uint32_t tid,
                       const struct record *record)
{
    struct encoded_record encoded;
    record_encode(record, &encoded);
    for (unsigned i = first; i < LANE_COUNT; i++) {
        struct lane *lane = &ring->state->lanes[i];
        uint32_t nobody = 0;
        if (!atomic_compare_exchange_strong(&lane->writer, &nobody, tid))
            continue;
        uint32_t used = append(ring, i, &encoded);
        atomic_store_explicit(&lane->writer, 0, memory_order_release);
        if (used == 0)
            continue;
        if (ring->has_bell && used - ring->lane_size / 2 < encoded.size)
            ring_wake_reader(ring);
        return true;
    }
    return false;
}

bool ring_write(const struct ring *ring, uint32_t tid, const struct record *record)
{
    return write_from(0, ring, tid, record);
}

void ring_write_note(const struct ring *ring, const char *subject, const char *remark)
{
    char text[256];
    struct writer out = writer_of(text, sizeof text);
    write_bytes(&out, subject, strnlen(subject, sizeof text / 2));
    write_text(&out, remark);
    ring_write(ring, kernel_tid(), &(struct record){RECORD_NOTE, .note = {writer_bytes(&out)}});
}

bool ring_write_bulk(const struct ring *ring, uint32_t tid, const struct record *record)
{
    return write_from(LANE_COUNT / 2, ring, tid, record);
}

void ring_wake_reader(const struct ring *ring)
{
    atomic_fetch_add(&ring->state->bell, 1);
    kernel_wake_shared(&ring->state->bell);
}

/* Frees the lanes whose writers were killed while they held them. A writer in another PID namespace
 * seems dead from here, so one must also have held its lane since the last look. */
static void reclaim_lanes(struct ring_reader *reader)
{
    uint64_t now = clock_now(CLOCK_MONOTONIC_COARSE);
    if (now - reader->last_look < RECLAIM_INTERVAL)
        return;
    reader->last_look = now;
    for (unsigned i = 0; i < LANE_COUNT; i++) {
        _Atomic uint32_t *writer = &reader->ring->state->lanes[i].writer;
        uint32_t tid = atomic_load(writer);
        if (tid != 0 && tid == reader->idle_writers[i] &&
            (tid > INT32_MAX || KERNEL(SYS_kill, tid, 0) == -ESRCH))
            atomic_compare_exchange_strong(writer, &tid, 0);
        reader->idle_writers[i] = tid;
    }
}

static size_t size_of_whole_records(struct bytes bytes)
{
    struct reader reader = reader_of(bytes);
    struct record record;
    struct fault fault;
    while (reader_left(&reader) > 0) {
        if (!record_read(&reader, &record, &fault))
            return (size_t)fault.offset;
    }
    return bytes.size;
}

static bool drain_lane(struct ring_reader *reader, unsigned index, struct sink sink)
{
    const struct ring *ring = reader->ring;
    struct lane *lane = &ring->state->lanes[index];
    uint32_t head = atomic_load_explicit(&lane->head, memory_order_acquire);
    uint32_t size = head - reader->tails[index];
    if (size > 0)
        reader->idle_writers[index] = 0;

    size_t whole = 0;
    if (size > 0 && size <= ring->lane_size) {
        const uint8_t *data = lane_data(ring, index);
        size_t offset = reader->tails[index] & (ring->lane_size - 1);
        size_t first = MIN(size, ring->lane_size - offset);
        memcpy(reader->copy, data + offset, first);
        memcpy(reader->copy + first, data, size - first);
        whole = size_of_whole_records((struct bytes){reader->copy, size});
    }
    if (whole > 0 && !sink.write(sink.context, reader->copy, whole))
        return false;
    reader->met_corruption |= whole < size;
    reader->tails[index] = head;
    atomic_store_explicit(&lane->tail, head, memory_order_release);
    return true;
}

bool ring_drain(struct ring_reader *reader, struct sink sink)
{
    for (unsigned i = 0; i < LANE_COUNT; i++) {
        if (!drain_lane(reader, i, sink))
            return false;
    }
    reclaim_lanes(reader);
    return true;
}
