#include "deopt/encoding.h"

#include "base/interner.h"

struct state_encoder {
    struct state_table *table;
    const fw_states *given;
    struct interner layouts, names, parts;
    VECTOR(uint32_t) part_offsets;
    struct writer part; /* the one at hand */
    bool has_failed;
};

struct state_encoder *state_encoder_create(struct state_table *table, const fw_states *states)
{
    struct state_encoder *encoder = malloc(sizeof *encoder);
    table->bytes = writer_growing();
    if (encoder)
        *encoder = (struct state_encoder){table, states, .part = writer_growing()};
    return encoder;
}

static void write_signed(struct writer *out, int64_t value)
{
    write_uleb(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

/* Where the frame's depth is known, every slot is one from sp. */
static struct location simplify(struct location at, const struct layout *layout, int32_t depth)
{
    bool is_from_cfa = at.where == IN_SLOT && at.reg == layout->cfa_register && depth >= 0;
    if (at.where == IN_WORD)
        at.operand *= (int64_t)sizeof(uint64_t);
    else if (is_from_cfa)
        at.operand += depth - layout->cfa_offset;
    if (at.where == IN_WORD || is_from_cfa) {
        at.where = IN_SLOT;
        at.reg = NATIVE_SP;
    }
    return at;
}

static unsigned code_of(struct location at)
{
    bool is_whole = at.size == size_of_type(at.type);
    unsigned reg = at.reg - (type_is_float(at.type) ? MACHINE_FIRST_VECTOR : 0);
    if (at.where == NOWHERE || at.where == IN_CONSTANT || at.where == IN_OBJECT)
        return at.where == NOWHERE       ? CODE_DEAD
               : at.where == IN_CONSTANT ? CODE_CONSTANT
                                         : CODE_OBJECT;
    if (is_whole && at.where == IN_REGISTER && reg < MACHINE_REGISTERS)
        return reg;
    if (!is_whole || at.where != IN_SLOT || at.operand % SLOT_UNIT != 0)
        return CODE_OTHER;
    if (at.reg != NATIVE_SP)
        return at.reg == NATIVE_FP ? CODE_FP_SLOT : CODE_OTHER;
    uint64_t near = CODE_FIRST_SLOT + (uint64_t)at.operand / sizeof(uint64_t);
    return at.operand % sizeof(uint64_t) == 0 && near < CODE_DEAD ? (unsigned)near : CODE_SP_SLOT;
}

static void write_location(struct writer *out, struct location at)
{
    unsigned code = code_of(at);
    write_u8(out, (uint8_t)(at.type * CODES_PER_TYPE + code));
    if (code == CODE_CONSTANT) {
        write_signed(out, turn_constant(at.type, at.operand));
    } else if (code == CODE_OBJECT || code == CODE_SP_SLOT) {
        write_uleb(out, (uint64_t)at.operand / (code == CODE_OBJECT ? 1 : SLOT_UNIT));
    } else if (code == CODE_FP_SLOT) {
        write_signed(out, at.operand / SLOT_UNIT);
    } else if (code == CODE_OTHER) {
        write_u8(out, (uint8_t)(at.where << 4 | at.size));
        write_u8(out, at.reg);
        write_signed(out, at.operand);
    }
}

/* Its index in the vector, to which it is added if it is new. */
#define INDEX_IN(encoder, interner, vector, item)                                                  \
    __extension__({                                                                                \
        uint32_t index_ = interner_add(&(encoder)->interner, KEY_OF(item));                        \
        (encoder)->has_failed |=                                                                   \
            index_ == NO_INDEX || (index_ == (vector)->count && !vector_push(vector, item));       \
        index_;                                                                                    \
    })

static void write_part(struct state_encoder *encoder, const struct part *part,
                       const struct layout *layout, int32_t depth)
{
    struct writer *own = &encoder->part;
    struct writer *out = &encoder->table->bytes;
    encoder->has_failed |= own->failed;
    writer_clear(own);
    write_uleb(own, (uint64_t)part->count << PART_KIND_BITS | part->kind);
    if (part->kind != PART_ROOTS)
        write_uleb(own, INDEX_IN(encoder, names, &encoder->table->names, part->name));
    if (part->kind == PART_FRAME)
        write_uleb(own, part->position);
    for (uint32_t i = 0; i < part->count; i++)
        write_location(own, simplify(encoder->given->values.items[part->first + i], layout, depth));

    uint32_t index = interner_add(&encoder->parts, writer_bytes(own));
    if (index < encoder->part_offsets.count) {
        uint64_t distance = out->size - encoder->part_offsets.items[index];
        write_uleb(out, distance << PART_KIND_BITS | PART_REPEATED);
        return;
    }
    encoder->has_failed |=
        index == NO_INDEX || !vector_push(&encoder->part_offsets, (uint32_t)out->size);
    write_bytes(out, own->data, own->size);
}

void state_encoder_add(struct state_encoder *encoder, const struct given_state *state,
                       const struct layout *layout, int32_t depth)
{
    struct state_table *table = encoder->table;
    struct writer *out = &table->bytes;
    struct call_entry call = {state->call, state->pad, (uint32_t)table->states.count};
    encoder->has_failed |= !vector_push(&table->states, (uint32_t)out->size) ||
                           (call.at != 0 && !vector_push(&table->calls, call));
    uint32_t layout_index = INDEX_IN(encoder, layouts, &table->layouts, *layout);
    write_uleb(out, state->at);
    write_u8(out, state->reason);
    write_uleb(out, (uint64_t)state->frame_count << STATE_FLAG_BITS |
                        (layout_index ? HAS_LAYOUT : 0) | (state->object_count ? HAS_OBJECTS : 0) |
                        (state->has_roots ? HAS_ROOTS : 0));
    if (state->object_count > 0)
        write_uleb(out, state->object_count);
    write_uleb(out, state->value_count);
    if (layout_index > 0)
        write_uleb(out, layout_index);
    for (uint32_t i = 0; i < state->part_count && !encoder->has_failed; i++)
        write_part(encoder, &encoder->given->parts.items[state->first_part + i], layout, depth);
}

static int compare_calls(const void *left, const void *right)
{
    return THREE_WAY(((const struct call_entry *)left)->at, ((const struct call_entry *)right)->at);
}

static void *shrink(void *memory, size_t size)
{
    return (size > 0 ? realloc(memory, size) : NULL) ?: memory;
}

#define SHRINK(vector)                                                                             \
    ((vector)->items = shrink((vector)->items, (vector)->count * sizeof *(vector)->items),         \
     (vector)->capacity = (vector)->count)

bool state_encoder_finish(struct state_encoder *encoder)
{
    struct state_table *table = encoder->table;
    bool is_whole = !encoder->has_failed && !encoder->part.failed && !table->bytes.failed;
    vector_sort(&table->calls, compare_calls);
    SHRINK(&table->states);
    SHRINK(&table->calls);
    SHRINK(&table->layouts);
    SHRINK(&table->names);
    table->bytes.data = shrink(table->bytes.data, table->bytes.capacity = table->bytes.size);
    interner_deinit(&encoder->layouts);
    interner_deinit(&encoder->names);
    interner_deinit(&encoder->parts);
    vector_deinit(&encoder->part_offsets);
    writer_deinit(&encoder->part);
    free(encoder);
    return is_whole;
}

size_t state_table_count_up_to(const struct state_table *table, uint64_t at)
{
    size_t low = 0;
    for (size_t high = table->states.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (state_at(table, middle) <= at)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ptrdiff_t state_table_find(const struct state_table *table, uint64_t at)
{
    size_t count = state_table_count_up_to(table, at);
    return count > 0 && state_at(table, count - 1) == at ? (ptrdiff_t)count - 1 : -1;
}

ptrdiff_t state_table_find_during(const struct state_table *table, uint64_t at)
{
    size_t count = vector_upper_bound(&table->calls, at, at);
    return count > 0 && table->calls.items[count - 1].at == at
               ? (ptrdiff_t)table->calls.items[count - 1].number
               : state_table_find(table, at);
}

void state_table_deinit(struct state_table *table)
{
    vector_deinit(&table->states);
    vector_deinit(&table->calls);
    vector_deinit(&table->layouts);
    vector_deinit(&table->names);
    writer_deinit(&table->bytes);
}
