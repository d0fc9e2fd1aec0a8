/* Finds what is wrong with the instructions of a CIE or an FDE, without running them for an
 * address. Signal-safe. */
#ifndef TABLES_VALIDATE_H
#define TABLES_VALIDATE_H

#include "arch/arch.h"
#include "tables/cfi.h"

/* `arch` may be NULL, and then any register number passes. Each reports the first fault. */
bool cfi_validate_cie(const struct arch *arch, const struct cfi_section *section,
                      const struct cie *cie, struct fault *fault);

/* The FDE's CIE must be valid. */
bool cfi_validate_fde(const struct arch *arch, const struct cfi_section *section,
                      const struct fde *fde, struct fault *fault);

#endif
