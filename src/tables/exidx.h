/* ARM's .ARM.exidx and .ARM.extab, as the EHABI defines them. Signal-safe.
 *
 * An entry holds only at the calls in a function's body, and a linker merges equal neighbours. */
#ifndef TABLES_EXIDX_H
#define TABLES_EXIDX_H

#include "arch/arch.h"

enum { EXIDX_ENTRY_SIZE = 8, EXIDX_CANTUNWIND = 1 };

struct exidx_table {
    struct bytes bytes;
    uint64_t address;
};

struct exidx_entry {
    uint64_t start, end; /* the last has no end */
    uint32_t content;
    uint64_t data; /* its address in .ARM.extab, or 0 if `content` says all */
};

/* The unwinding instructions that have yet to run. */
struct exidx_program {
    uint32_t word; /* the next is its highest byte */
    uint8_t left;  /* in that word */
    struct reader more;
};

struct exidx_entry exidx_entry_at(struct exidx_table table, size_t index);
bool exidx_find(struct exidx_table table, uint64_t address, struct exidx_entry *entry);

/* `data` are the bytes from the entry's `data` on. Returns NULL, or what is wrong. The generic
 * model is taken to have the layout that the personality routines of GCC and LLVM give it. */
const char *exidx_open(const struct exidx_entry *entry, struct bytes data,
                       struct exidx_program *program);

/* The address of the generic model's routine, and else 0. */
uint64_t exidx_personality(const struct exidx_entry *entry, struct bytes data);

enum exidx_verdict { EXIDX_USABLE, EXIDX_REFUSES, EXIDX_CORRUPT };

/* Sets `*cause` if it is corrupt. */
enum exidx_verdict exidx_judge(struct exidx_program program, const char **cause);

/* For a usable program. False if no row can say what it does. */
bool exidx_row(struct exidx_program program, struct row *row);

/* For a usable program. Returns FW_END_NONE, or why there is no caller. */
fw_walk_end exidx_apply(struct exidx_program program, const struct memory *memory,
                        const fw_registers *callee, fw_registers *caller);

#endif
