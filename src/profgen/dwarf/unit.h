/* As much of DWARF 2 to 5 as a sample profile needs: functions, inlined calls and line numbers.
 *
 * libdw serves the rest of the toolkit, but not here. Debian's reads no .dwp file and allows one
 * thread, and loading a program with it takes half of the time that profgen may take in all. */
#ifndef PROFGEN_DWARF_UNIT_H
#define PROFGEN_DWARF_UNIT_H

#include "profgen/common/need.h"
#include "symbols/elf_file.h"

enum dwarf_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_RNGLISTS,
    DEBUG_RANGES,
    DEBUG_ADDR,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_SECTION_COUNT,
};

/* The binary's own DWARF, a .dwo file, or one unit's share of a .dwp file. */
struct dwarf_file {
    const char *name;
    struct bytes sections[DEBUG_SECTION_COUNT];
    VECTOR(struct unit) units;
    bool is_split;
    bool is_cut; /* a unit's length is corrupt, so those after it are lost */
};

enum { VARIABLE_SIZE = UINT16_MAX };

struct abbreviation {
    uint32_t code;
    uint32_t attributes; /* their offset from the start of the unit's table */
    uint16_t tag;
    uint16_t size; /* of an entry's attributes, or VARIABLE_SIZE */
    bool has_children, has_code;
};

struct unit {
    const struct dwarf_file *file;
    size_t start, entries, end; /* in .debug_info */
    uint8_t version, type, address_size, offset_size;
    bool is_corrupt, has_lines;
    uint64_t abbreviations_offset;
    VECTOR(struct abbreviation) abbreviations;

    uint64_t base_address, lines_offset;
    uint64_t strings_base, addresses_base, range_lists_base, split_ranges_base;

    uint64_t split_id;
    const char *split_name, *folder; /* of a skeleton; otherwise NULL */
    struct unit *skeleton;           /* of a split unit; otherwise NULL */
};

fw_status dwarf_file_find_sections(struct dwarf_file *file, const struct elf_file *elf,
                                   fw_error *error);

/* Reads the headers of the units. Each must then be opened, which any thread may do. */
void dwarf_file_list_units(struct dwarf_file *file);
void unit_open(struct unit *unit);

void dwarf_file_deinit(struct dwarf_file *file);

/* The unit that has the addresses and the lines. */
static inline const struct unit *unit_in_binary(const struct unit *unit)
{
    return unit->skeleton ?: unit;
}

/* Reads the length that starts a unit or a table, and confines the reader to what it covers.
 * Returns the size of offsets. */
uint8_t dwarf_enter(struct reader *reader);

#endif
