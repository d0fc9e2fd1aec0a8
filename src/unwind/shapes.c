#include "unwind/shapes.h"

#include "base/hash.h"
#include "tables/program.h"
#include "unwind/guess.h"

enum { MAX_PROBES = 32, PLACE_LIMIT = 1 << SHAPE_PLACE_BITS, SIZE_LIMIT = 1 << SHAPE_SIZE_BITS };

_Atomic uint64_t shapes[SHAPE_COUNT];

/* PLACE_LIMIT if no shape can say where it is. */
static uint32_t place_of(const struct arch *arch, const struct row *row, unsigned column)
{
    if (!(row->described & REGISTER_BIT(column)) || row->kind[column] == SAVED_SAME)
        return 0;
    uint32_t distance = -(uint32_t)row->operand[column];
    return row->kind[column] == SAVED_AT_CFA && distance > 0 && distance % arch->address_size == 0
               ? MIN(distance / arch->address_size, PLACE_LIMIT)
               : PLACE_LIMIT;
}

static packed_rule keep(union shape shape)
{
    for (unsigned probe = 0; probe < MAX_PROBES; probe++) {
        uint32_t index = (uint32_t)(hash_add(0, shape.word) + probe) % SHAPE_COUNT;
        uint64_t present = 0;
        if (atomic_compare_exchange_strong(&shapes[index], &present, shape.word) ||
            present == shape.word)
            return rule_pack(RULE_SHAPE, index, 0);
    }
    return rule_pack(RULE_GENERAL, 0, 0);
}

static packed_rule rule_of_row(const struct arch *arch, const struct row *row, bool is_guessed)
{
    if (row_has(row, row->return_column, SAVED_UNDEFINED))
        return rule_pack(RULE_OUTERMOST, 0, 0);
    uint32_t return_place = place_of(arch, row, row->return_column);
    uint32_t fp_place = place_of(arch, row, arch->fp);
    uint32_t second_fp_place = place_of(arch, row, arch->second_fp);
    unsigned base = row->cfa_register == arch->sp          ? SHAPE_FROM_SP
                    : row->cfa_register == arch->fp        ? SHAPE_FROM_FP
                    : row->cfa_register == arch->second_fp ? SHAPE_FROM_SECOND_FP
                                                           : 0;
    if (row->cfa_kind != CFA_REGISTER || base == 0 || (uint64_t)row->cfa_offset >= SIZE_LIMIT ||
        (return_place | fp_place | second_fp_place) >= PLACE_LIMIT ||
        (return_place == 0 && row->return_column != arch->link) ||
        (row->described & REGISTER_BIT(arch->sp)))
        return rule_pack(RULE_GENERAL, 0, 0);
    return keep((union shape){.base = base % 4,
                              .is_guessed = is_guessed,
                              .return_place = return_place % PLACE_LIMIT,
                              .fp_place = fp_place % PLACE_LIMIT,
                              .second_fp_place = second_fp_place % PLACE_LIMIT,
                              .size = (uint64_t)row->cfa_offset % SIZE_LIMIT});
}

static bool row_from_table(const struct walk *walk, struct row *row)
{
    const struct place *place = &walk->place;
    struct exidx_entry entry;
    struct exidx_program program;
    struct fault fault;
    uint64_t address = walk_lookup_address(walk);
    if (place->kind == PLACE_TABLE)
        return !place->fde.cie.is_signal_frame &&
               cfi_row_at(&walk->module.tables[place->table].section, &place->fde, address, row,
                          &fault);
    return place->kind == PLACE_EXIDX &&
           module_find_exidx(&walk->module, address, &entry, &program) == EXIDX_USABLE &&
           exidx_row(program, row);
}

packed_rule shape_rule_of_frame(struct walk *walk)
{
    enum place_kind kind = walk->place.kind;
    if (kind == PLACE_CONTEXT_ENTRY)
        return rule_pack(RULE_OUTERMOST, 0, RULE_FOR_RETURN_ONLY);
    if (kind != PLACE_TABLE && kind != PLACE_EXIDX && kind != PLACE_NO_TABLE)
        return rule_pack(RULE_NONE, 0, 0);
    struct row row;
    struct code_reading reading = guess_first_reading(walk, &row);
    if (reading.trust == CODE_OUTERMOST)
        return rule_pack(RULE_OUTERMOST, 0, 0);
    if (reading.varies || reading.trust == CODE_LEAVING ||
        (reading.trust == CODE_UNREAD && !row_from_table(walk, &row)))
        return rule_pack(RULE_GENERAL, 0, 0);
    return rule_of_row(walk->arch, &row, reading.trust != CODE_UNREAD);
}
