/* How far an FDE for AArch64 can be trusted, which shows in what it says. Signal-safe. */
#ifndef TABLES_MANNER_H
#define TABLES_MANNER_H

#include "tables/cfi.h"

enum fde_manner {
    FDE_EXACT,
    /* It may hold only at calls. Those that clang writes with -Oz have no epilogue, and say nothing
     * until the prologue is over. */
    FDE_LOOSE,
    /* It saves x0, as two kinds do that may not hold even at calls. A throw's last function
     * overwrites its own frame, and _dl_runtime_resolve leaves out what the PLT has pushed. */
    FDE_DOUBTFUL,
    /* That of _start says so only after its first instruction, and may cover a second function. */
    FDE_OUTERMOST,
};

enum fde_manner aarch64_fde_manner(const struct cfi_section *section, const struct fde *fde);

#endif
