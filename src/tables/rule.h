/* A rule: what a fast walk needs of a row to find the caller's pc, sp and fp, in a few bits.
 * Signal-safe. */
#ifndef TABLES_RULE_H
#define TABLES_RULE_H

#include "arch/native.h"
#include "tables/expression.h"

enum rule_kind {
    RULE_SHORT, /* RULE_SP, or RULE_FP with RULE_FROM_FP set, for a frame of under 16 KB */
    RULE_NONE,
    RULE_SP,        /* CFA = sp + size, the return address below it, and fp `slot` words lower */
    RULE_FP,        /* the same with CFA = fp + size */
    RULE_REALIGNED, /* the CFA is the word at fp - size, and fp points at the caller's fp */
    RULE_SIGNAL,    /* sp points at the context that the kernel saved */
    RULE_OUTERMOST,
    RULE_GENERAL, /* none of these: use the full row */
    /* With a link register, it stands for the kinds of RULE_SP to RULE_SIGNAL; see unwind/shapes.h.
     */
    RULE_SHAPE = RULE_SP,
};

/* From the low bits up: slot (0 if fp is unchanged), size (a multiple of 8, in place), kind. */
typedef uint32_t packed_rule;

enum {
    RULE_SLOT_MASK = 7,
    SHAPE_INDEX_BITS = 12,
    RULE_KIND_SHIFT = NATIVE_HAS_LINK ? SHAPE_INDEX_BITS : 19,
    RULE_SIZE_MASK = (1 << RULE_KIND_SHIFT) - 8,
    RULE_FROM_FP = 1 << 15,
    SHORT_SIZE_MASK = (1 << 14) - 8, /* the bit between is left to the users of a short rule */
    SHORT_RULE_BITS = 16,
    SHORT_RULE_LIMIT = 1 << SHORT_RULE_BITS,
    RULE_BITS = RULE_KIND_SHIFT + 3,
    /* As the slot of RULE_OUTERMOST: the rule is for a return address, and is not that of the
     * instruction before it. */
    RULE_FOR_RETURN_ONLY = 1,
    RULE_REACH = 8 * (RULE_SLOT_MASK + 1), /* how far below the CFA a rule reads */
};

static inline packed_rule rule_pack(enum rule_kind kind, uint32_t size, uint32_t slot)
{
    return (packed_rule)kind << RULE_KIND_SHIFT | size | slot;
}

static inline packed_rule rule_pack_short(bool is_from_fp, uint32_t size, uint32_t slot)
{
    return rule_pack(RULE_SHORT, size, slot) | is_from_fp * RULE_FROM_FP;
}

static inline enum rule_kind rule_kind(packed_rule rule)
{
    return (rule >> RULE_KIND_SHIFT) & 7;
}

/* The rule for a row of `section`. It holds for every frame whose pc has that row. */
packed_rule rule_from_row(const struct arch *arch, const struct cfi_section *section,
                          const struct row *row);

#endif
