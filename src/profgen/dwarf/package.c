#include "profgen/dwarf/package.h"

#include <dwarf.h>

#include "base/error.h"

enum { MAX_COLUMNS = 16 };

fw_status package_open(struct package *package, const struct elf_file *elf, fw_error *error)
{
    package->whole = (struct dwarf_file){.name = elf->name, .is_split = true};
    TRY(dwarf_file_find_sections(&package->whole, elf, error));
    struct reader reader =
        reader_of(bytes_of_data(elf_file_contents(elf, elf_file_section(elf, ".debug_cu_index"))));
    package->version = read_u32(&reader);
    package->column_count = read_u32(&reader);
    uint64_t unit_count = read_u32(&reader);
    uint64_t slot_count = read_u32(&reader);
    uint64_t row_size = 4 * (uint64_t)package->column_count;
    struct reader ids = reader_of(read_bytes(&reader, 8 * slot_count));
    struct reader rows = reader_of(read_bytes(&reader, 4 * slot_count));
    package->columns = read_bytes(&reader, row_size);
    package->offsets = read_bytes(&reader, unit_count * row_size);
    package->sizes = read_bytes(&reader, unit_count * row_size);
    if (reader.failed || package->column_count > MAX_COLUMNS ||
        (package->version != 2 && package->version != 5))
        return FAIL(error, FW_ERROR_FORMAT,
                    "%s: .debug_cu_index is missing or corrupt, so it is no DWARF package",
                    elf->name);
    while (reader_left(&ids) > 0) {
        uint64_t id = read_u64(&ids);
        uint32_t row = read_u32(&rows);
        if (row != 0 && row <= unit_count)
            table_get(&package->rows, key_of_wide(id, 0, 0))->link = row - 1;
    }
    return FW_OK;
}

/* DEBUG_SECTION_COUNT for one of no use here. */
static enum dwarf_section section_of_column(const struct package *package, uint32_t column)
{
    switch (column) {
    case DW_SECT_INFO:
        return DEBUG_INFO;
    case DW_SECT_ABBREV:
        return DEBUG_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return DEBUG_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
        return package->version == 5 ? DEBUG_RNGLISTS : DEBUG_SECTION_COUNT;
    default:
        return DEBUG_SECTION_COUNT;
    }
}

bool package_find(const struct package *package, uint64_t id, struct dwarf_file *share)
{
    const struct entry *entry = table_find(&package->rows, key_of_wide(id, 0, 0));
    if (!entry)
        return false;
    uint64_t row = 4 * (uint64_t)entry->link * package->column_count;
    struct reader columns = reader_of(package->columns);
    struct reader offsets = reader_between(package->offsets, row, package->offsets.size);
    struct reader sizes = reader_between(package->sizes, row, package->sizes.size);
    *share = (struct dwarf_file){.name = package->whole.name, .is_split = true};
    share->sections[DEBUG_STR] = package->whole.sections[DEBUG_STR];
    while (reader_left(&columns) > 0) {
        enum dwarf_section section = section_of_column(package, read_u32(&columns));
        uint32_t offset = read_u32(&offsets);
        uint32_t size = read_u32(&sizes);
        if (section != DEBUG_SECTION_COUNT)
            bytes_slice(package->whole.sections[section], offset, size, &share->sections[section]);
    }
    return true;
}

void package_deinit(struct package *package)
{
    table_deinit(&package->rows);
}
