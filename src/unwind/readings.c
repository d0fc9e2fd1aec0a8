#include "unwind/readings.h"

#include <stdatomic.h>

#include "arch/native.h"

enum {
    KEPT_COUNT = sizeof(void *) == 4 ? 4096 : 1,
    PLACE_BITS = 4,
    PLACE_UNDEFINED = (1 << PLACE_BITS) - 1,
    SIZE_LIMIT = 1 << 21,
    MAX_DOUBTFUL_CODE_SIZE = 768,
};

/* A place is in words below the CFA, and 0 for a register that is as it was. */
union packed_reading {
    uint64_t word;
    struct {
        uint64_t trust : 3;
        uint64_t base : 4;
        uint64_t size : 21;
        uint64_t places : 36; /* of r4 to r11 and lr */
    };
};

/* The check is the reading xor its key, so halves of two entries match no key. */
static struct {
    _Atomic uint64_t reading, check;
} kept[KEPT_COUNT];

static register_set kept_columns(const struct arch *arch)
{
    return arch->preserved | REGISTER_BIT(arch->link);
}

static bool has_row(enum code_trust trust)
{
    return trust >= CODE_GUESSED && trust <= CODE_RETURNS;
}

static bool pack(const struct arch *arch, enum code_trust trust, const struct row *row,
                 union packed_reading *packed)
{
    *packed = (union packed_reading){.trust = trust % 8};
    if (!has_row(trust))
        return true;
    uint64_t places = 0;
    for (register_set left = kept_columns(arch), shift = 0; left;
         left &= left - 1, shift += PLACE_BITS) {
        unsigned column = (unsigned)__builtin_ctz(left);
        if (!(row->described & REGISTER_BIT(column)))
            continue;
        uint32_t distance = -(uint32_t)row->operand[column];
        bool is_near = distance > 0 && distance < 4 * PLACE_UNDEFINED && distance % 4 == 0;
        if (row->kind[column] != SAVED_UNDEFINED && (row->kind[column] != SAVED_AT_CFA || !is_near))
            return false;
        places |= (uint64_t)(row->kind[column] == SAVED_UNDEFINED ? PLACE_UNDEFINED : distance / 4)
                  << shift;
    }
    packed->base = row->cfa_register % 16;
    packed->size = (uint64_t)row->cfa_offset % SIZE_LIMIT;
    packed->places = places % ((uint64_t)1 << 36);
    return (uint64_t)row->cfa_offset < SIZE_LIMIT && !(row->described & ~kept_columns(arch));
}

static void unpack(const struct arch *arch, union packed_reading packed, struct row *row)
{
    uint64_t places = packed.places;
    row_init(row, arch->link);
    row_set_cfa(row, packed.base, (int64_t)packed.size);
    for (register_set left = kept_columns(arch); left; left &= left - 1, places >>= PLACE_BITS) {
        int32_t place = (int32_t)(places & PLACE_UNDEFINED);
        if (place != 0)
            row_set(row, (unsigned)__builtin_ctz(left),
                    place == PLACE_UNDEFINED ? SAVED_UNDEFINED : SAVED_AT_CFA, -4 * place);
    }
}

/* 0 if nothing can be kept for the frame. */
static uint64_t key_of(const struct walk *walk, enum code_trust least)
{
    if (KEPT_COUNT == 1 || walk->target || !walk->local.entry.is_permanent ||
        !module_contains(&walk->module, walk_lookup_address(walk)))
        return 0;
    const struct frame *frame = &walk->frame;
    uint64_t variant = frame->interrupted ? 1 | native_conditions(&frame->registers) << 1 : 0;
    uint64_t key = frame->registers.pc | variant << 32 | (uint64_t)(least == CODE_RETURNS) << 40;
    return key * 0x9e3779b97f4a7c15; /* so that two keys do not differ as two readings do */
}

/* A pc outside all modules, in a context that may be wild, need not be in code at all. Each byte
 * there takes the kernel's copy, so only enough are read for a short way to a return. */
struct doubtful_code {
    struct memory memory;
    size_t bytes_left;
};

static bool read_doubtful_code(void *context, uint64_t address, void *buffer, size_t size)
{
    struct doubtful_code *code = context;
    if (size > code->bytes_left)
        return false;
    code->bytes_left -= size;
    return memory_read(&code->memory, address, buffer, size);
}

struct code_reading reading_of_frame(struct walk *walk, enum code_trust least, struct row *row)
{
    /* A look at a possible caller may have left another module there. */
    if (!walk->target && walk->place.kind != PLACE_FOREIGN)
        walk_enter_module(walk, walk_lookup_address(walk));
    uint64_t key = key_of(walk, least);
    __auto_type entry = &kept[(key >> 40) % KEPT_COUNT];
    union packed_reading packed;
    if (key != 0) {
        packed.word = atomic_load_explicit(&entry->reading, memory_order_relaxed);
        if ((atomic_load_explicit(&entry->check, memory_order_relaxed) ^ packed.word) == key) {
            unpack(walk->arch, packed, row);
            return (struct code_reading){packed.trust, false};
        }
    }
    struct memory memory = walk_code_memory(walk, walk_lookup_address(walk));
    struct doubtful_code doubtful = {memory, MAX_DOUBTFUL_CODE_SIZE};
    if (!walk->target && walk->place.kind == PLACE_FOREIGN && walk->frame.interrupted &&
        !walk_trusts_interrupted_pc(walk))
        memory = (struct memory){read_doubtful_code, &doubtful};
    struct code_reading reading = walk->arch->row_from_code(&memory, &walk->frame.registers,
                                                            walk->frame.interrupted, least, row);
    if (key != 0 && !reading.varies && pack(walk->arch, reading.trust, row, &packed)) {
        atomic_store_explicit(&entry->reading, packed.word, memory_order_relaxed);
        atomic_store_explicit(&entry->check, packed.word ^ key, memory_order_relaxed);
    }
    return reading;
}
