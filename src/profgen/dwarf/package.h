/* The index of a .dwp file, in DWARF 5's form or the GNU one before it. */
#ifndef PROFGEN_DWARF_PACKAGE_H
#define PROFGEN_DWARF_PACKAGE_H

#include "profgen/common/table.h"
#include "profgen/dwarf/unit.h"

/* All zeroes is one without units. */
struct package {
    struct dwarf_file whole;
    uint32_t version, column_count;
    struct bytes columns, offsets, sizes;
    struct table rows; /* by a unit's ID */
};

fw_status package_open(struct package *package, const struct elf_file *elf, fw_error *error);

/* Sets `share` to the sections of one unit, which outlive the package. False if it is absent. */
bool package_find(const struct package *package, uint64_t id, struct dwarf_file *share);

void package_deinit(struct package *package);

#endif
