/* An object file of either format, as a linker sees it. Its bytes and names point into the file.
 *
 * Section 0 and symbol 0 are empty. Relocations have ELF's types and meanings. */
#ifndef OBJECT_RELOCATABLE_H
#define OBJECT_RELOCATABLE_H

#include "base/error.h"
#include "base/reader.h"
#include "base/vector.h"

enum { DEFAULT_PRIORITY = 65536, MACHO_NAME_SIZE = 16 };

enum section_kind {
    SECTION_NOT_LOADED,
    SECTION_CODE,
    SECTION_DATA,
    /* These are constant once they have been relocated. */
    SECTION_CONSTANT,
    SECTION_EH_FRAME,
    SECTION_CONSTRUCTORS,
    SECTION_DESTRUCTORS,
};

struct object_section {
    const char *name;
    const char *unsupported; /* NULL, or the feature that keeps it from being loaded */
    struct bytes contents;   /* empty if it is all zeroes */
    struct bytes macho_relocations;
    uint64_t size, alignment;
    uint64_t address; /* as the file has it */
    uint64_t header;  /* its offset in the file */
    enum section_kind kind;
    uint32_t priority; /* of constructors and destructors */
    bool is_reversed;  /* .ctors and .dtors are in the opposite order to the arrays */
    bool is_comdat;
};

struct object_symbol {
    const char *name;
    const char *unsupported;
    uint64_t value; /* an offset in its section, an address, or the alignment of a common one */
    uint64_t size;
    uint64_t entry; /* its offset in the file */
    uint32_t section;
    enum { SYMBOL_UNDEFINED, SYMBOL_IN_SECTION, SYMBOL_ABSOLUTE, SYMBOL_COMMON } place;
    bool is_global, is_weak, is_hidden, is_function;
};

struct object_relocation {
    uint64_t offset; /* in its section */
    int64_t addend;
    uint64_t entry; /* its offset in the file */
    uint32_t section, type, symbol;
    uint32_t subtracted; /* a symbol whose address the addend is to lose */
};

/* Zeroes but for the first three is one that is ready to be read into. */
struct relocatable {
    const char *name;
    struct bytes file;
    fw_error *error;
    uint32_t machine; /* by the numbers of its format */
    bool is_macho;
    bool is_linked; /* it is an executable or a library */
    bool has_dwarf;
    uint64_t compact_unwind_count;
    struct bytes data_in_code; /* Mach-O's list of the jump tables among the functions */
    uint64_t bytes_claimed, name_bytes_claimed;
    VECTOR(struct object_section) sections;
    VECTOR(struct object_symbol) symbols;
    VECTOR(struct object_relocation) relocations;
    char (*section_names)[MACHO_NAME_SIZE + 1];
};

/* Each needs relocatable_deinit either way. Mach-O's relocations are left as they are. */
fw_status relocatable_read_elf(struct relocatable *object, bool with_relocations);
fw_status relocatable_read_macho(struct relocatable *object);
void relocatable_deinit(struct relocatable *object);

bool is_macho(struct bytes file);

PRINTF_LIKE(3, 4)
void object_error(const struct relocatable *object, uint64_t offset, const char *format, ...);

/* Each fills the error with the file's name, the offset and the cause, and yields the status. */
#define CORRUPT(object, offset, ...) (object_error(object, offset, __VA_ARGS__), FW_ERROR_FORMAT)
#define REFUSE(object, offset, ...)                                                                \
    (object_error(object, offset, __VA_ARGS__), FW_ERROR_UNSUPPORTED)

/* For the readers. Parts that overlap could make a small file take any time, so these fail once
 * far more is claimed than the file holds. `field` is the offset of what claims it. */
fw_status relocatable_claim(struct relocatable *object, uint64_t field, const char *what,
                            uint64_t offset, uint64_t size, struct bytes *part);
fw_status relocatable_claim_name(struct relocatable *object, uint64_t field, struct bytes strings,
                                 uint64_t offset, const char **name);

/* Checks it against its section, and appends it. */
fw_status relocatable_add_symbol(struct relocatable *object, struct object_symbol symbol);

static inline uint64_t offset_in_file(const struct relocatable *object, struct bytes part)
{
    return part.data ? (uint64_t)(part.data - object->file.data) : 0;
}

#endif
