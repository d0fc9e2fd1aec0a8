#include "capture/ring.h"

#include <errno.h>

#include "base/kernel.h"

/* Copies to the lane's bytes from `position`, going round the end. */
static void copy_in(uint8_t *data, uint32_t position, struct bytes piece)
{
    size_t offset = position % LANE_SIZE;
    size_t first = MIN(piece.size, LANE_SIZE - offset);
    memcpy(data + offset, piece.data, first);
    if (first < piece.size)
        memcpy(data, piece.data + first, piece.size - first);
}

static bool append(struct lane *lane, uint8_t *data, const struct encoded_record *encoded)
{
    uint32_t head = atomic_load_explicit(&lane->head, memory_order_relaxed);
    uint32_t used = head - atomic_load_explicit(&lane->tail, memory_order_acquire);
    if (used > LANE_SIZE || encoded->size > LANE_SIZE - used)
        return false;
    for (unsigned i = 0; i < COUNT_OF(encoded->pieces); i++) {
        if (encoded->pieces[i].size > 0)
            copy_in(data, head, encoded->pieces[i]);
        head += (uint32_t)encoded->pieces[i].size;
    }
    atomic_store_explicit(&lane->head, head, memory_order_release);
    return true;
}

/* The first lane that will do, so that the others' pages stay untouched. */
static bool write_from(unsigned first, struct ring *ring, uint32_t tid, const struct record *record)
{
    struct encoded_record encoded;
    record_encode(record, &encoded);
    for (unsigned i = first; i < LANE_COUNT; i++) {
        struct lane *lane = &ring->lanes[i];
        uint32_t nobody = 0;
        if (!atomic_compare_exchange_strong(&lane->writer, &nobody, tid))
            continue;
        bool is_written = append(lane, ring->data[i], &encoded);
        atomic_store_explicit(&lane->writer, 0, memory_order_release);
        if (is_written)
            return true;
    }
    return false;
}

bool ring_write(struct ring *ring, uint32_t tid, const struct record *record)
{
    return write_from(0, ring, tid, record);
}

void ring_write_note(struct ring *ring, const char *subject, const char *remark)
{
    char text[512];
    struct writer out = writer_of(text, sizeof text);
    write_bytes(&out, subject, strnlen(subject, sizeof text / 2));
    write_text(&out, remark);
    ring_write(ring, kernel_tid(), &(struct record){RECORD_NOTE, .note = {writer_bytes(&out)}});
}

bool ring_write_bulk(struct ring *ring, uint32_t tid, const struct record *record)
{
    return write_from(LANE_COUNT / 2, ring, tid, record);
}

/* Frees a lane whose writer was killed while it held it. */
static void reclaim(struct ring_reader *reader, unsigned index, bool has_moved)
{
    _Atomic uint32_t *writer = &reader->ring->lanes[index].writer;
    uint32_t tid = has_moved ? 0 : atomic_load(writer);
    if (tid != 0 && tid == reader->idle_writers[index] &&
        (tid > INT32_MAX || KERNEL(SYS_kill, tid, 0) == -ESRCH))
        atomic_compare_exchange_strong(writer, &tid, 0);
    reader->idle_writers[index] = tid;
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
    struct lane *lane = &reader->ring->lanes[index];
    uint32_t head = atomic_load_explicit(&lane->head, memory_order_acquire);
    uint32_t size = head - reader->tails[index];
    reclaim(reader, index, size > 0);

    size_t whole = 0;
    if (size > 0 && size <= LANE_SIZE) {
        const uint8_t *data = reader->ring->data[index];
        size_t offset = reader->tails[index] % LANE_SIZE;
        size_t first = MIN(size, LANE_SIZE - offset);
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
    return true;
}
