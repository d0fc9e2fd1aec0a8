/* The records of .eh_frame and .debug_frame: CIEs and FDEs. Signal-safe.
 * Offsets, those in faults too, count from the start of the section. */
#ifndef TABLES_CFI_H
#define TABLES_CFI_H

#include "base/reader.h"
#include "tables/dwarf.h"

enum { MAX_CFI_SECTION_SIZE = INT32_MAX };

struct cfi_section {
    struct bytes bytes;
    uint64_t address;   /* of the first byte; 0 for .debug_frame, which is not loaded */
    uint64_t bias;      /* added to absolute addresses that no dynamic linker has relocated */
    uint64_t data_base; /* for DW_EH_PE_datarel; the ABIs define it only in .eh_frame_hdr */
    uint8_t address_size;
    bool is_debug_frame;
};

struct cfi_record {
    enum { CFI_TERMINATOR, CFI_CIE, CFI_FDE } kind;
    uint32_t offset;
    uint32_t body; /* what follows the CIE id or pointer */
    uint32_t end;
    uint32_t cie; /* the offset of an FDE's CIE */
};

struct cie {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint32_t offset;
    uint32_t program;
    uint32_t end;         /* 0 until a CIE has been read into this struct */
    uint32_t personality; /* the offset of its encoding, or 0 */
    uint8_t return_column;
    uint8_t address_size;
    uint8_t address_encoding;
    uint8_t lsda_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
    bool has_key_b;
};

struct fde {
    uint64_t start;
    uint64_t size;
    uint32_t offset;
    uint32_t program;
    uint32_t end;
    struct cie cie;
};

/* Reads the record's length and kind. */
bool cfi_read_record(const struct cfi_section *section, uint64_t offset, struct cfi_record *record,
                     struct fault *fault);

bool cfi_read_cie(const struct cfi_section *section, const struct cfi_record *record,
                  struct cie *cie, struct fault *fault);

/* `fde->cie` is a cache: it must be zeroed, or be left from an FDE of the same section. */
bool cfi_read_fde(const struct cfi_section *section, const struct cfi_record *record,
                  struct fde *fde, struct fault *fault);

/* cfi_read_record and cfi_read_fde in one step, which is quicker. */
bool cfi_read_fde_at(const struct cfi_section *section, uint64_t offset, struct fde *fde);

/* Reads the next FDE at or after `*offset`, and moves that past it. At the end of the section it
 * returns false, with a fault whose cause is NULL. */
bool cfi_next_fde(const struct cfi_section *section, uint64_t *offset, struct fde *fde,
                  struct fault *fault);

/* Reads a pointer; an unknown encoding fails the reader. An indirect one is not followed. */
uint64_t cfi_read_pointer(const struct cfi_section *section, struct reader *reader,
                          uint8_t encoding, unsigned address_size, uint64_t function);

/* A pointer as a record has it. */
struct cfi_pointer {
    uint64_t value;  /* 0 if it is null or absent */
    uint32_t offset; /* of its field, or 0 if it is absent */
    uint8_t size;    /* of its field */
    uint8_t encoding;
};

/* The pointers of an FDE, and of its CIE. */
struct fde_pointers {
    struct cfi_pointer start, personality, lsda;
};

bool cfi_read_pointers(const struct cfi_section *section, const struct fde *fde,
                       struct fde_pointers *pointers, struct fault *fault);

bool cfi_encoding_is_valid(uint8_t encoding);

static inline bool fde_covers(const struct fde *fde, uint64_t address)
{
    return address >= fde->start && address - fde->start < fde->size; /* a range does not wrap */
}

#endif
