/* A unit's states as they are kept. They have been checked, so reading them checks nothing.
 *
 * A state is its `at`, its reason as a byte, its counts, its layout unless that is the first, and
 * its parts. A part is its kind and its count, its name and position, and its values; or only the
 * distance back to an equal part, as the outer frames of inlined code mostly are. A value is one
 * byte for its type and a register or a near slot, or else for its type and an escape, which more
 * bytes follow. Numbers are LEB128. */
#ifndef DEOPT_ENCODING_H
#define DEOPT_ENCODING_H

#include "base/writer.h"
#include "deopt/layout.h"
#include "deopt/states.h"

enum {
    PART_KIND_BITS = 2,
    HAS_ROOTS = 1,
    HAS_OBJECTS = 2,
    HAS_LAYOUT = 4,
    STATE_FLAG_BITS = 3,
    SLOT_UNIT = 4
};

enum value_code {
    CODE_FIRST_SLOT = MACHINE_REGISTERS, /* eight bytes each, from sp */
    CODE_DEAD = 45,
    CODE_CONSTANT,
    CODE_OBJECT,
    CODE_SP_SLOT,
    CODE_FP_SLOT,
    CODE_OTHER, /* its `where` and size in one byte, its register, and its operand */
    CODES_PER_TYPE,
};

struct call_entry {
    uint32_t at, pad, number;
};

/* All zeroes is an empty one. A kernel's words count as slots from sp. */
struct state_table {
    VECTOR(uint32_t) states;         /* their offsets in the bytes */
    VECTOR(struct call_entry) calls; /* sorted too */
    VECTOR(struct layout) layouts;
    VECTOR(uint64_t) names;
    struct writer bytes;
    uint32_t word_count; /* that a kernel's states use */
};

struct state_head {
    const uint8_t *parts;
    const struct layout *layout;
    uint32_t frame_count, object_count, value_count; /* the last is without the roots */
    uint8_t reason;
    bool has_roots;
};

static ALWAYS_INLINE uint64_t take_number(const uint8_t **at)
{
    uint64_t value = *(*at)++;
    if (LIKELY(value < 0x80))
        return value;
    value &= 0x7f;
    for (unsigned shift = 7;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

/* A signed number has its sign in the lowest bit. */
static ALWAYS_INLINE int64_t take_signed(const uint8_t **at)
{
    uint64_t value = take_number(at);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static inline bool type_is_float(unsigned type)
{
    return type == FW_TYPE_F32 || type == FW_TYPE_F64;
}

/* A float's bits are mostly at its top, so they are reversed. Doing it twice undoes it. */
static inline int64_t turn_constant(unsigned type, int64_t bits)
{
    return type == FW_TYPE_F64   ? (int64_t)__builtin_bswap64((uint64_t)bits)
           : type == FW_TYPE_F32 ? (int32_t)__builtin_bswap32((uint32_t)bits)
           : type == FW_TYPE_I32 ? (int32_t)bits
                                 : bits;
}

static inline uint32_t state_at(const struct state_table *table, size_t number)
{
    const uint8_t *at = table->bytes.data + table->states.items[number];
    return (uint32_t)take_number(&at);
}

static inline struct state_head state_head_of(const struct state_table *table, size_t number)
{
    const uint8_t *at = table->bytes.data + table->states.items[number];
    take_number(&at);
    struct state_head head = {.reason = *at++};
    uint64_t frames = take_number(&at);
    head.frame_count = (uint32_t)(frames >> STATE_FLAG_BITS);
    head.has_roots = frames & HAS_ROOTS;
    head.object_count = frames & HAS_OBJECTS ? (uint32_t)take_number(&at) : 0;
    head.value_count = (uint32_t)take_number(&at);
    head.layout = &table->layouts.items[frames & HAS_LAYOUT ? take_number(&at) : 0];
    head.parts = at;
    return head;
}

/* Leaves `*at` on the part's values. If they lie elsewhere, it returns where the next part is. */
static ALWAYS_INLINE const uint8_t *take_part(const struct state_table *table, const uint8_t **at,
                                              struct part *part)
{
    const uint8_t *start = *at;
    const uint8_t *next = NULL;
    uint64_t head = take_number(at);
    if (head % (1 << PART_KIND_BITS) == PART_REPEATED) {
        next = *at;
        *at = start - (head >> PART_KIND_BITS);
        head = take_number(at);
    }
    part->kind = head % (1 << PART_KIND_BITS);
    part->count = (uint32_t)(head >> PART_KIND_BITS);
    part->name = part->kind == PART_ROOTS ? 0 : table->names.items[take_number(at)];
    part->position = part->kind == PART_FRAME ? (uint32_t)take_number(at) : 0;
    return next;
}

static ALWAYS_INLINE struct location take_location(const uint8_t **at)
{
    uint8_t type = **at / CODES_PER_TYPE;
    uint8_t code = *(*at)++ % CODES_PER_TYPE;
    struct location found = {type, IN_SLOT, size_of_type(type), .reg = NATIVE_SP};
    if (code < CODE_FIRST_SLOT) {
        found.where = IN_REGISTER;
        found.reg = (uint8_t)(code + (type_is_float(type) ? MACHINE_FIRST_VECTOR : 0));
    } else if (code < CODE_DEAD) {
        found.operand = (int64_t)sizeof(uint64_t) * (code - CODE_FIRST_SLOT);
    } else if (code == CODE_DEAD) {
        found.where = NOWHERE;
    } else if (code == CODE_CONSTANT) {
        found.where = IN_CONSTANT;
        found.operand = turn_constant(type, take_signed(at));
    } else if (code == CODE_OBJECT) {
        found.where = IN_OBJECT;
        found.operand = (int64_t)take_number(at);
    } else if (code == CODE_SP_SLOT) {
        found.operand = SLOT_UNIT * (int64_t)take_number(at);
    } else if (code == CODE_FP_SLOT) {
        found.reg = NATIVE_FP;
        found.operand = SLOT_UNIT * take_signed(at);
    } else {
        found.where = **at >> 4;
        found.size = *(*at)++ & 0xf;
        found.reg = *(*at)++;
        found.operand = take_signed(at);
    }
    return found;
}

/* How many states lie at or before `at`. */
size_t state_table_count_up_to(const struct state_table *table, uint64_t at);

/* Each returns the state's number, or -1. The second also finds a state by its call. */
ptrdiff_t state_table_find(const struct state_table *table, uint64_t at);
ptrdiff_t state_table_find_during(const struct state_table *table, uint64_t at);

/* The states are added in order, and then the table is finished. */
struct state_encoder;
struct state_encoder *state_encoder_create(struct state_table *table, const fw_states *states);
void state_encoder_add(struct state_encoder *encoder, const struct given_state *state,
                       const struct layout *layout, int32_t depth);

/* Destroys it. False if memory ran out at any time. */
bool state_encoder_finish(struct state_encoder *encoder);

void state_table_deinit(struct state_table *table);

#endif
