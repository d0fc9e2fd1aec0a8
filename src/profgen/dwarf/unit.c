#include "profgen/dwarf/unit.h"

#include <dwarf.h>
#include <stdio.h>

#include "base/error.h"
#include "profgen/dwarf/die.h"

fw_status dwarf_file_find_sections(struct dwarf_file *file, const struct elf_file *elf,
                                   fw_error *error)
{
    static const char *const names[DEBUG_SECTION_COUNT] = {
        "info", "abbrev", "str", "str_offsets", "rnglists", "ranges", "addr", "line", "line_str"};
    size_t count = file->is_split ? DEBUG_RNGLISTS + 1 : DEBUG_SECTION_COUNT;
    for (size_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, ".debug_%s%s", names[i], file->is_split ? ".dwo" : "");
        Elf_Scn *section = elf_file_section(elf, name);
        Elf_Data *data = elf_file_contents(elf, section);
        if (section && !data)
            return FAIL(error, FW_ERROR_FORMAT, "%s: cannot read %s: %s", elf->name, name,
                        elf_errmsg(-1));
        file->sections[i] = bytes_of_data(data);
    }
    return FW_OK;
}

uint8_t dwarf_enter(struct reader *reader)
{
    uint64_t length = read_u32(reader);
    bool is_wide = length == DWARF3_LENGTH_64_BIT;
    if (is_wide)
        length = read_u64(reader);
    if (length > reader_left(reader))
        reader_fail(reader);
    else
        reader->end = reader->offset + length;
    return is_wide ? 8 : 4;
}

static void read_header(struct unit *unit, struct reader *reader)
{
    uint16_t version = read_u16(reader);
    unit->version = (uint8_t)version;
    unit->type = version >= 5 ? read_u8(reader) : DW_UT_compile;
    if (version >= 5)
        unit->address_size = read_u8(reader);
    unit->abbreviations_offset = read_word(reader, unit->offset_size);
    if (version < 5)
        unit->address_size = read_u8(reader);
    if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
        unit->split_id = read_u64(reader);
    unit->entries = reader->offset;
    unit->is_corrupt = reader->failed || version < 2 || version > 5 || unit->address_size != 8;
}

void dwarf_file_list_units(struct dwarf_file *file)
{
    struct bytes info = file->sections[DEBUG_INFO];
    for (size_t offset = 0; offset < info.size;) {
        struct reader reader = reader_between(info, offset, info.size);
        struct unit unit = {.file = file, .start = offset, .offset_size = dwarf_enter(&reader)};
        file->is_cut = reader.failed;
        if (file->is_cut)
            break;
        offset = unit.end = reader.end;
        read_header(&unit, &reader);
        if (unit.type != DW_UT_type && unit.type != DW_UT_split_type)
            PUSH(&file->units, unit);
    }
}

/* A split unit names no bases: its tables start right after their headers. */
static void set_split_bases(struct unit *unit)
{
    uint64_t length_size = unit->offset_size == 8 ? 12 : 4;
    unit->strings_base = unit->version >= 5 ? length_size + 4 : 0;
    unit->range_lists_base = length_size + 8;
}

void unit_open(struct unit *unit)
{
    struct die root;
    unit->is_corrupt =
        unit->is_corrupt || !abbreviations_read(unit) || !die_read_at(unit, unit->entries, &root);
    if (unit->is_corrupt)
        return;
    unit->split_id = unit->split_id ?: die_number(&root, FIELD_SPLIT_ID);
    if (unit->file->is_split) {
        set_split_bases(unit);
        return;
    }
    unit->strings_base = die_number(&root, FIELD_STRINGS_BASE);
    unit->addresses_base = die_number(&root, FIELD_ADDRESSES_BASE);
    unit->range_lists_base = die_number(&root, FIELD_RANGE_LISTS_BASE);
    unit->split_ranges_base = die_number(&root, FIELD_SPLIT_RANGES_BASE);
    unit->has_lines = die_has(&root, FIELD_LINES);
    unit->lines_offset = die_number(&root, FIELD_LINES);
    unit->base_address = die_address(&root, FIELD_LOW_PC);
    unit->split_name = die_string(&root, FIELD_SPLIT_NAME);
    unit->folder = die_string(&root, FIELD_FOLDER);
}

void dwarf_file_deinit(struct dwarf_file *file)
{
    FOR_EACH (unit, &file->units)
        vector_deinit(&unit->abbreviations);
    vector_deinit(&file->units);
}
