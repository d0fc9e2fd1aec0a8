/* All the units of a binary, with those in its .dwo files or its .dwp file. */
#ifndef PROFGEN_DWARF_DWARF_H
#define PROFGEN_DWARF_DWARF_H

#include "profgen/dwarf/unit.h"
#include "profgen/options.h"

struct split_file {
    struct dwarf_file dwarf;
    struct elf_file elf; /* closed for a share of the package */
    const struct unit *first_skeleton;
};

/* It must not move once it is open. */
struct dwarf {
    struct dwarf_file own;
    struct elf_file package;
    VECTOR(struct split_file) split_files;
    VECTOR(struct unit *) units; /* the binary's own, and then the split ones */
};

/* `elf` must outlive it. What is missing or corrupt gets a warning. */
fw_status dwarf_open(struct dwarf *dwarf, const struct elf_file *elf,
                     const struct profgen_options *options, fw_error *error);
void dwarf_close(struct dwarf *dwarf);

#endif
