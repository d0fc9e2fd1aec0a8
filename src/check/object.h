/* One ELF file under check, as the parts of the check share it. */
#ifndef CHECK_OBJECT_H
#define CHECK_OBJECT_H

#include "arch/arch.h"
#include "check/check.h"
#include "symbols/elf_file.h"
#include "symbols/range_map.h"
#include "tables/cfi.h"

/* A section, or without section headers a segment. */
struct part {
    const char *name;
    struct bytes bytes; /* empty in a separate debug file */
    uint64_t address, size;
    uint64_t file_offset; /* FW_NO_OFFSET if it is compressed */
};

struct entry {
    uint64_t start, size;
    uint32_t offset;
    bool is_broken; /* it has been reported, and only its offset is known */
};

typedef VECTOR(struct entry) entry_vector;

struct object {
    struct elf_file file;
    const struct arch *arch;    /* NULL for another architecture */
    VECTOR(struct part) code;   /* by address */
    VECTOR(struct part) extabs; /* of an object file for ARM, by address */
    struct range_map covered;
    bool has_header; /* .eh_frame_hdr */
    const struct check_listener *listener;
    struct check_totals *totals;
};

/* `offset` counts from the start of the part. */
PRINTF_LIKE(4, 5)
void object_fault(struct object *object, const struct part *part, uint64_t offset,
                  const char *format, ...);

/* The code that holds the address, or NULL. Its end counts too: there a linker puts the entry that
 * ends the last function's. */
const struct part *object_code_around(const struct object *object, uint64_t address);

/* For one whose file is open. */
fw_status check_elf(struct object *object, fw_error *error);

/* Each returns false if memory ran out. */

/* Checks the records of a table, adds them to `covered`, and lists its FDEs by offset. */
bool check_records(struct object *object, const struct part *table, bool is_debug_frame,
                   entry_vector *entries);

/* Checks .eh_frame_hdr against the FDEs of `table`, whose name is NULL if there is none. */
bool check_header(struct object *object, const struct part *header, const struct part *table,
                  const entry_vector *entries);

/* Checks an .ARM.exidx, and adds its usable entries to `covered`. */
bool check_exidx(struct object *object, const struct part *part);

bool check_coverage(struct object *object);

static inline uint8_t object_address_size(const struct object *object)
{
    return object->file.header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

static inline struct cfi_section object_header_section(const struct object *object,
                                                       const struct part *header)
{
    return (struct cfi_section){.bytes = header->bytes,
                                .address = header->address,
                                .data_base = header->address,
                                .address_size = object_address_size(object)};
}

#endif
