#include "profgen/dwarf/ranges.h"

#include <dwarf.h>

/* Linkers write one of these for the address of what they have dropped. */
static bool is_dropped(uint64_t base)
{
    return base >= UINT64_MAX - 1;
}

static bool read_pairs(const struct unit *unit, uint64_t offset, address_ranges *ranges)
{
    const struct unit *own = unit_in_binary(unit);
    struct bytes section = own->file->sections[DEBUG_RANGES];
    struct reader reader = reader_between(
        section, offset + (unit->skeleton ? own->split_ranges_base : 0), section.size);
    for (uint64_t base = own->base_address;;) {
        uint64_t start = read_u64(&reader);
        uint64_t end = read_u64(&reader);
        if (start == 0 && end == 0)
            return !reader.failed;
        if (start == UINT64_MAX)
            base = end;
        else if (!is_dropped(base))
            PUSH(ranges, (struct address_range){base + start, base + end});
    }
}

static uint64_t read_indexed(const struct unit *unit, struct reader *reader)
{
    return unit_indexed_address(unit, read_uleb(reader));
}

static bool read_list(const struct unit *unit, struct reader *reader, address_ranges *ranges)
{
    uint64_t base = unit_in_binary(unit)->base_address;
    for (uint8_t kind; (kind = read_u8(reader)) != DW_RLE_end_of_list;) {
        struct address_range range = {0};
        switch (kind) {
        case DW_RLE_base_addressx:
            base = read_indexed(unit, reader);
            continue;
        case DW_RLE_base_address:
            base = read_u64(reader);
            continue;
        case DW_RLE_startx_endx:
            range.start = read_indexed(unit, reader);
            range.end = read_indexed(unit, reader);
            break;
        case DW_RLE_startx_length:
            range.start = read_indexed(unit, reader);
            range.end = range.start + read_uleb(reader);
            break;
        case DW_RLE_offset_pair:
            range.start = base + read_uleb(reader);
            range.end = base + read_uleb(reader);
            if (is_dropped(base))
                continue;
            break;
        case DW_RLE_start_end:
            range.start = read_u64(reader);
            range.end = read_u64(reader);
            break;
        case DW_RLE_start_length:
            range.start = read_u64(reader);
            range.end = range.start + read_uleb(reader);
            break;
        default:
            return false;
        }
        PUSH(ranges, range);
    }
    return !reader->failed;
}

static uint64_t high_pc(const struct die *die, uint64_t low_pc)
{
    uint16_t form = die->forms[FIELD_HIGH_PC];
    bool is_address = form == DW_FORM_addr || form == DW_FORM_addrx ||
                      form == DW_FORM_GNU_addr_index ||
                      (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
    return is_address ? die_address(die, FIELD_HIGH_PC) : low_pc + die->values[FIELD_HIGH_PC];
}

bool die_ranges(const struct die *die, address_ranges *ranges)
{
    const struct unit *unit = die->unit;
    ranges->count = 0;
    if (die_has(die, FIELD_LOW_PC) && die_has(die, FIELD_HIGH_PC)) {
        uint64_t start = die_address(die, FIELD_LOW_PC);
        PUSH(ranges, (struct address_range){start, high_pc(die, start)});
        return true;
    }
    if (!die_has(die, FIELD_RANGES))
        return true;
    uint64_t offset = die->values[FIELD_RANGES];
    if (unit->version < 5)
        return read_pairs(unit, offset, ranges);
    struct bytes section = unit->file->sections[DEBUG_RNGLISTS];
    if (die->forms[FIELD_RANGES] == DW_FORM_rnglistx) {
        struct reader slot = reader_between(
            section, unit->range_lists_base + offset * unit->offset_size, section.size);
        offset = unit->range_lists_base + read_word(&slot, unit->offset_size);
        if (slot.failed)
            return false;
    }
    struct reader reader = reader_between(section, offset, section.size);
    return read_list(unit, &reader, ranges);
}
