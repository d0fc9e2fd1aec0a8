#include "profgen/dwarf/die.h"

#include <dwarf.h>

enum {
    CALL_DISCRIMINATOR = 0x2136, /* DW_AT_GNU_discriminator, which <dwarf.h> lacks */
    MAX_REFERENCES = 16,
};

static enum die_field field_of(uint64_t attribute)
{
    switch (attribute) {
    case DW_AT_name:
        return FIELD_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return FIELD_LINKAGE_NAME;
    case DW_AT_low_pc:
        return FIELD_LOW_PC;
    case DW_AT_high_pc:
        return FIELD_HIGH_PC;
    case DW_AT_ranges:
        return FIELD_RANGES;
    case DW_AT_abstract_origin:
        return FIELD_ORIGIN;
    case DW_AT_specification:
        return FIELD_SPECIFICATION;
    case DW_AT_decl_line:
        return FIELD_DECL_LINE;
    case DW_AT_call_line:
        return FIELD_CALL_LINE;
    case CALL_DISCRIMINATOR:
        return FIELD_DISCRIMINATOR;
    case DW_AT_stmt_list:
        return FIELD_LINES;
    case DW_AT_str_offsets_base:
        return FIELD_STRINGS_BASE;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return FIELD_ADDRESSES_BASE;
    case DW_AT_rnglists_base:
        return FIELD_RANGE_LISTS_BASE;
    case DW_AT_GNU_ranges_base:
        return FIELD_SPLIT_RANGES_BASE;
    case DW_AT_GNU_dwo_id:
        return FIELD_SPLIT_ID;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return FIELD_SPLIT_NAME;
    case DW_AT_comp_dir:
        return FIELD_FOLDER;
    default:
        return FIELD_OTHER;
    }
}

static ALWAYS_INLINE unsigned form_size(const struct unit *unit, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_addr:
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_ref_addr:
        return unit->version == 2 ? unit->address_size : unit->offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
        return unit->offset_size;
    default:
        return VARIABLE_SIZE;
    }
}

/* The value of a string or a block is its offset in the section. */
static ALWAYS_INLINE uint64_t read_variable(struct reader *reader, uint64_t form)
{
    size_t start = reader->offset;
    switch (form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_str_index:
    case DW_FORM_GNU_addr_index:
        return read_uleb(reader);
    case DW_FORM_sdata:
        return (uint64_t)read_sleb(reader);
    case DW_FORM_string:
        read_string(reader);
        break;
    case DW_FORM_exprloc:
    case DW_FORM_block:
        reader_skip(reader, read_uleb(reader));
        break;
    case DW_FORM_block1:
        reader_skip(reader, read_u8(reader));
        break;
    case DW_FORM_block2:
        reader_skip(reader, read_u16(reader));
        break;
    case DW_FORM_block4:
        reader_skip(reader, read_u32(reader));
        break;
    default:
        reader_fail(reader);
    }
    return start;
}

static ALWAYS_INLINE uint64_t read_value(const struct unit *unit, struct reader *reader,
                                         uint64_t form)
{
    switch (form_size(unit, form)) {
    case 0:
        return 1;
    case 1:
        return read_u8(reader);
    case 2:
        return read_u16(reader);
    case 3: {
        uint64_t low = read_u16(reader);
        return low | (uint64_t)read_u8(reader) << 16;
    }
    case 4:
        return read_u32(reader);
    case 8:
        return read_u64(reader);
    case 16:
        return reader_skip(reader, 16);
    default:
        return read_variable(reader, form);
    }
}

static void measure(const struct unit *unit, struct reader *reader,
                    struct abbreviation *abbreviation)
{
    for (;;) {
        uint64_t attribute = read_uleb(reader);
        uint64_t form = read_uleb(reader);
        if (attribute == 0 && form == 0)
            return;
        if (form == DW_FORM_implicit_const)
            read_sleb(reader);
        unsigned size = abbreviation->size + form_size(unit, form);
        abbreviation->size = (uint16_t)MIN(size, VARIABLE_SIZE);
        abbreviation->has_code |= attribute == DW_AT_low_pc || attribute == DW_AT_ranges;
    }
}

static int compare_codes(const void *a, const void *b)
{
    return THREE_WAY(((const struct abbreviation *)a)->code,
                     ((const struct abbreviation *)b)->code);
}

static struct reader table_reader(const struct unit *unit, uint64_t offset)
{
    struct bytes section = unit->file->sections[DEBUG_ABBREV];
    return reader_between(section, unit->abbreviations_offset + offset, section.size);
}

bool abbreviations_read(struct unit *unit)
{
    struct reader reader = table_reader(unit, 0);
    bool is_sorted = true;
    for (uint64_t code; (code = read_uleb(&reader)) != 0;) {
        struct abbreviation abbreviation = {.code = (uint32_t)code,
                                            .tag = (uint16_t)read_uleb(&reader)};
        abbreviation.has_children = read_u8(&reader);
        abbreviation.attributes = (uint32_t)(reader.offset - unit->abbreviations_offset);
        measure(unit, &reader, &abbreviation);
        PUSH(&unit->abbreviations, abbreviation);
        is_sorted &= code == unit->abbreviations.count;
    }
    if (!is_sorted)
        vector_sort(&unit->abbreviations, compare_codes);
    return !reader.failed;
}

const struct abbreviation *abbreviation_search(const struct unit *unit, uint64_t code)
{
    size_t after = vector_upper_bound(&unit->abbreviations, code, code);
    const struct abbreviation *all = unit->abbreviations.items;
    return after > 0 && all[after - 1].code == code ? &all[after - 1] : NULL;
}

void die_read(const struct unit *unit, const struct abbreviation *abbreviation,
              struct reader *reader, struct die *die)
{
    struct reader table = table_reader(unit, abbreviation->attributes);
    struct reader entry = *reader; /* so that it stays in registers */
    uint32_t present = 0;
    for (;;) {
        uint64_t attribute = read_uleb(&table);
        uint64_t form = read_uleb(&table);
        if (attribute == 0 && form == 0)
            break;
        bool is_implicit = form == DW_FORM_implicit_const;
        if (form == DW_FORM_indirect)
            form = read_uleb(&entry);
        enum die_field field = field_of(attribute);
        die->values[field] =
            is_implicit ? (uint64_t)read_sleb(&table) : read_value(unit, &entry, form);
        die->forms[field] = (uint16_t)form;
        present |= 1u << field;
    }
    die->unit = unit;
    die->present = present;
    *reader = entry;
}

bool die_read_at(const struct unit *unit, size_t offset, struct die *die)
{
    struct reader reader = die_reader(unit, offset);
    const struct abbreviation *abbreviation = die_begin(unit, &reader);
    if (abbreviation)
        die_read(unit, abbreviation, &reader, die);
    return abbreviation && !reader.failed;
}

static uint64_t word_at(struct bytes section, uint64_t offset, unsigned size)
{
    struct reader reader = reader_between(section, offset, section.size);
    return read_word(&reader, size);
}

uint64_t unit_indexed_address(const struct unit *unit, uint64_t index)
{
    unit = unit_in_binary(unit);
    return word_at(unit->file->sections[DEBUG_ADDR], unit->addresses_base + 8 * index, 8);
}

uint64_t die_address(const struct die *die, enum die_field field)
{
    if (!die_has(die, field) || die->forms[field] == DW_FORM_addr)
        return die_number(die, field);
    return unit_indexed_address(die->unit, die->values[field]);
}

static const char *string_at(struct bytes section, uint64_t offset)
{
    bool is_whole =
        offset < section.size && memchr(section.data + offset, 0, section.size - offset);
    return is_whole ? (const char *)section.data + offset : NULL;
}

const char *die_string(const struct die *die, enum die_field field)
{
    if (!die_has(die, field))
        return NULL;
    const struct unit *unit = die->unit;
    const struct bytes *sections = unit->file->sections;
    uint64_t value = die->values[field];
    switch (die->forms[field]) {
    case DW_FORM_string:
        return string_at(sections[DEBUG_INFO], value);
    case DW_FORM_strp:
        return string_at(sections[DEBUG_STR], value);
    case DW_FORM_line_strp:
        return string_at(sections[DEBUG_LINE_STR], value);
    default: {
        uint64_t slot = unit->strings_base + value * unit->offset_size;
        return string_at(sections[DEBUG_STR],
                         word_at(sections[DEBUG_STR_OFFSETS], slot, unit->offset_size));
    }
    }
}

static bool follow(const struct die *die, enum die_field field, struct die *target)
{
    const struct unit *unit = die->unit;
    uint64_t offset = die->values[field];
    if (die->forms[field] != DW_FORM_ref_addr)
        return die_read_at(unit, unit->start + offset, target);
    size_t after = vector_upper_bound(&unit->file->units, start, offset);
    return after > 0 && die_read_at(&unit->file->units.items[after - 1], offset, target);
}

struct function_identity die_function(const struct die *die)
{
    struct die referred;
    const char *linkage_name = NULL;
    struct function_identity identity = {0};
    bool has_line = false;
    for (unsigned i = 0; i < MAX_REFERENCES; i++) {
        linkage_name = linkage_name ?: die_string(die, FIELD_LINKAGE_NAME);
        if (!linkage_name && !identity.name)
            identity.name = die_string(die, FIELD_NAME);
        if (!has_line)
            identity.line = (uint32_t)die_number(die, FIELD_DECL_LINE);
        has_line |= die_has(die, FIELD_DECL_LINE);
        enum die_field link = die_has(die, FIELD_ORIGIN) ? FIELD_ORIGIN : FIELD_SPECIFICATION;
        if ((linkage_name && has_line) || !die_has(die, link) || !follow(die, link, &referred))
            break;
        die = &referred;
    }
    identity.name = linkage_name ?: identity.name;
    if (identity.name && !*identity.name)
        identity.name = NULL;
    return identity;
}
