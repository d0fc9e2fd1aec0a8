/* A shortcut from an FDE to a rule, for the tables that compilers usually write. Signal-safe. */
#ifndef TABLES_BRIEF_H
#define TABLES_BRIEF_H

#include "arch/arch.h"
#include "tables/cfi.h"

/* As cfi_row_at, but the row has only the CFA, fp and the return address. False if the program has
 * anything unusual before `address`, or is corrupt: cfi_row_at then has the answer. */
bool cfi_brief_row_at(const struct arch *arch, const struct cfi_section *section,
                      const struct fde *fde, uint64_t address, struct row *row);

#endif
