#include "sample/generated.h"

#include "codemap/description.h"

enum {
    PIECE_SIZE = 32 << 10,
    MAX_PIECES_PER_SAMPLE = 128,
    MAX_SPARE_NAME_SIZE = 1024,
    COUNT_BITS = 20,
    FUNCTION_SLOTS = 1 << 16,
    IMAGE_SLOTS = 1 << 12,
};

/* A serial number, and below it how many pieces are written. One that loses its slot to another is
 * merely written again. */
static _Atomic uint64_t progress[FUNCTION_SLOTS + IMAGE_SLOTS];
static atomic_bool has_progress;

/* False if no piece is written. */
static bool write_pieces(struct announcer *announcer, _Atomic uint64_t *slot,
                         struct generated_record head, struct bytes whole, bool is_needed)
{
    uint64_t tag = head.serial << COUNT_BITS;
    uint64_t known = atomic_load_explicit(slot, memory_order_relaxed) ^ tag;
    uint64_t count = known >> COUNT_BITS == 0 ? known : 0;
    for (; count * PIECE_SIZE < whole.size; count++) {
        struct record record = {RECORD_GENERATED, .generated = head};
        record.generated.size = whole.size;
        record.generated.offset = count * PIECE_SIZE;
        bytes_slice(whole, count * PIECE_SIZE, MIN(whole.size - count * PIECE_SIZE, PIECE_SIZE),
                    &record.generated.piece);
        if (!(is_needed && count == 0
                  ? ring_write(announcer->ring, announcer->tid, &record)
                  : announcer->pieces++ < MAX_PIECES_PER_SAMPLE &&
                        ring_write_bulk(announcer->ring, announcer->tid, &record)))
            break;
        atomic_store_explicit(&has_progress, true, memory_order_relaxed);
        atomic_store_explicit(slot, tag | (count + 1), memory_order_relaxed);
    }
    return count > 0;
}

bool generated_announce(struct announcer *announcer, const struct generated *found)
{
    struct generated_record image = {.process = announcer->process};
    struct bytes image_bytes = generated_image(found, &image.serial);
    struct generated_record function = {announcer->process, found->function.serial,
                                        found->function.start, .image = image.serial};
    struct bytes whole = generated_description(found);
    struct description description;
    if (whole.size > PIECE_SIZE && description_open(whole, &description)) {
        const char *name = description_string(&description, description.header.function.name) ?: "";
        function.name = (struct bytes){(const uint8_t *)name, strnlen(name, MAX_SPARE_NAME_SIZE)};
    }
    if (!write_pieces(announcer, &progress[function.serial % FUNCTION_SLOTS], function, whole,
                      true))
        return false;
    if (image_bytes.size > 0)
        write_pieces(announcer, &progress[FUNCTION_SLOTS + hash_add(0, image.serial) % IMAGE_SLOTS],
                     image, image_bytes, false);
    return true;
}

void generated_forget(void)
{
    if (!atomic_exchange(&has_progress, false))
        return;
    for (size_t i = 0; i < COUNT_OF(progress); i++) {
        if (atomic_load_explicit(&progress[i], memory_order_relaxed) != 0)
            atomic_store_explicit(&progress[i], 0, memory_order_relaxed);
    }
}
