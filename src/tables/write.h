/* Writes .eh_frame for this process's architecture: instructions, CIEs and FDEs. */
#ifndef TABLES_WRITE_H
#define TABLES_WRITE_H

#include "arch/row.h"
#include "base/writer.h"
#include "tables/cfi.h"

/* What the instructions that this file writes assume of their CIE. The code alignment is 1. */
enum { WRITTEN_DATA_ALIGNMENT = -1 };

void cfi_write_advance(struct writer *out, uint32_t distance);

/* The instructions that turn one row into another. In both, the CFA is a register and an offset,
 * and the described registers are SAVED_AT_CFA. The first columns are the architecture's preserved
 * vector registers, if it has any. */
void cfi_write_change(struct writer *out, const struct row *from, const struct row *to);

/* Copies the valid instructions at [start, end) in a form that holds at any address, with a code
 * alignment of 1. */
bool cfi_copy_program(struct writer *out, const struct cfi_section *section, const struct fde *fde,
                      uint32_t start, uint32_t end, struct fault *fault);

/* An FDE together with its CIE. */
struct cfi_entry {
    uint64_t start, size;
    int64_t data_alignment;
    struct bytes initial_program, program;
    uint64_t personality, lsda; /* 0 for none */
    uint8_t return_column;
    /* DW_EH_PE_indirect, if it is; for an LSDA at that offset in the output, DW_EH_PE_pcrel. */
    uint8_t personality_form, lsda_form;
    bool is_signal_frame, has_key_b;
};

/* Without the personality and the LSDA. The CIE's code alignment is 1. */
struct cfi_entry cfi_entry_of(const struct cfi_section *section, const struct fde *fde);

/* Adds those two, as absolute addresses. */
static inline void cfi_entry_set_pointers(struct cfi_entry *entry,
                                          const struct fde_pointers *pointers)
{
    entry->personality = pointers->personality.value;
    entry->personality_form = pointers->personality.encoding & DW_EH_PE_indirect;
    entry->lsda = pointers->lsda.value;
    entry->lsda_form = pointers->lsda.encoding & DW_EH_PE_indirect;
}

/* All zeroes but `out` begins a section whose pointers are absolute, so it can be moved. */
struct cfi_writer {
    struct writer *out;
    bool is_relative;     /* then `start` counts from the first byte of `out`, and is within 2 GB */
    size_t cie, cie_size; /* the last one, which the next FDE may share */
};

/* Returns the offset of the FDE. */
size_t cfi_write_entry(struct cfi_writer *writer, const struct cfi_entry *entry);

static inline void cfi_write_terminator(struct cfi_writer *writer)
{
    write_u32(writer->out, 0);
}

#endif
