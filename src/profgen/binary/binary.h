/* The profiled executable or library. */
#ifndef PROFGEN_BINARY_BINARY_H
#define PROFGEN_BINARY_BINARY_H

#include "profgen/binary/functions.h"

struct segment {
    uint64_t address, offset, size;
};

/* All zeroes is a closed one. It must not move once it is open. */
struct binary {
    const struct profgen_options *options;
    struct elf_file file, debug_file;
    char *real_path;
    struct bytes build_id;
    VECTOR(struct segment) code_segments;
    uint64_t code_base, first_base; /* the pages where those, and all segments, start */
    bool has_probes;                /* and they are wanted */
    struct names names;
    struct code code;
    struct dwarf dwarf;
    struct functions functions;
};

fw_status binary_open(struct binary *binary, const struct profgen_options *options,
                      fw_error *error);
void binary_close(struct binary *binary);

/* Whether a path in a capture may be the binary's. */
bool binary_has_name(const struct binary *binary, struct bytes path);

/* The place of an offset in the file. */
place binary_place_of_offset(const struct binary *binary, uint64_t offset);

/* Whether a frame pointer may be missing here, by llvm-profgen's rule: in the first two
 * instructions of a function, at a return, and just before one. */
bool binary_is_in_prologue_or_epilogue(const struct binary *binary, place at);

/* The function that a branch to `target` enters, or NO_INDEX. It may add a name. */
name_id binary_callee_at(struct binary *binary, place target);

#endif
