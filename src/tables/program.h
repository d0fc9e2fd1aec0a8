/* Runs the call frame instructions of an FDE to get its rows. Signal-safe. */
#ifndef TABLES_PROGRAM_H
#define TABLES_PROGRAM_H

#include "tables/instruction.h"

enum { MAX_REMEMBERED_STATES = 64 };

/* The row that holds at `address`, which the FDE covers. Column `first` becomes its column 0. */
bool cfi_columns_at(const struct cfi_section *section, const struct fde *fde, uint64_t address,
                    unsigned first, struct row *row, struct fault *fault);

static inline bool cfi_row_at(const struct cfi_section *section, const struct fde *fde,
                              uint64_t address, struct row *row, struct fault *fault)
{
    return cfi_columns_at(section, fde, address, 0, row, fault);
}

#endif
